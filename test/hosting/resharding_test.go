package hosting

import (
	"net/http"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestMovingSlotHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	d := redistest.Start(t, redistest.Cluster)
	hashes := hashesOn(t, d, d.Servers[0], 2)
	moving, neighbour := hashes[0], hashes[1]
	r := apitest.Attach(t, d, apitest.Held, func(s *apitest.Settings) { s.Store.Timeout = 4 * time.Second })
	r.Do("PATCH "+apitest.HashPath(moving), obj{"fields": obj{"due": "v", "kept": "v"}, "field_ttls": obj{"due": 0.001, "kept": 3600}}).Want(http.StatusOK)

	move := d.BeginMove(t, moving, d.Servers[1])
	move.Step()
	r.Release()

	results := r.Do("POST /batch", obj{"operations": []obj{
		{"op": "set", "key": moving, "field": "refused", "value": "v", "ttl": 3600},
		{"op": "set", "key": neighbour, "field": "written", "value": "v"},
	}}).Want(http.StatusOK).Results
	if results[0].Body.Code != api.Unavailable || results[1].Status != http.StatusCreated {
		t.Fatalf("the batch gives %+v", results)
	}
	expireField(r.Client, neighbour, "f")

	move.Finish()
	awaitEvent(r.Client, moving, "due")
	r.Get(apitest.HashPath(moving)).WantCount(1)
	if events := r.Events(); len(events) != 2 {
		t.Errorf("two fields have %d events", len(events))
	}
}
