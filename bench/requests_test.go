//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

const (
	manyConnections = 64
	batchSize       = 100

	manyGets  = "Get, 64 connections"
	manySets  = "Set with TTL, 64 connections"
	batchSets = "Sets with TTL in batches of 100, by operation"
	loneGets  = "Get, one connection"
	loneSets  = "Set with TTL, one connection"
)

// TestRequests compares request rates with Webdis, each before a Redis 8.8.
func TestRequests(t *testing.T) {
	const webdis, bareChi = "Webdis", "chi with no Redis"
	singles := func(t *testing.T, server apitest.Client, sets, gets []call) figures {
		return figures{
			manySets: requestRate(t, server, manyConnections, sets), manyGets: requestRate(t, server, manyConnections, gets),
			loneSets: requestRate(t, server, 1, sets), loneGets: requestRate(t, server, 1, gets),
		}
	}
	contest(t,
		contender{hfexpire, func(t *testing.T) figures {
			server := startService(t, redistest.Redis88).Client
			rates := singles(t, server, forEachField(ourSet), forEachField(ourGet))
			rates[batchSets] = batchRate(t, server)
			return rates
		}},
		contender{webdis, func(t *testing.T) figures {
			rates := singles(t, startWebdis(t), forEachField(webdisSet), forEachField(webdisGet))
			rates[batchSets] = rates[manySets] // It has no batches.
			return rates
		}},
		contender{bareChi, func(t *testing.T) figures {
			return singles(t, startBareChi(t), forEachField(ourSet), forEachField(ourGet))
		}},
	).print("Requests, on Redis 8.8",
		row{manyGets, manyGets, perSecond, hfexpire, webdis, "0.7"},
		row{manySets, manySets, perSecond, hfexpire, webdis, "0.55"},
		row{batchSets, batchSets, perSecond, hfexpire, webdis, "2"},
		row{loneGets, loneGets, perSecond, hfexpire, webdis, ""},
		row{loneSets, loneSets, perSecond, hfexpire, webdis, ""},
		row{manyGets, manyGets, perSecond, hfexpire, bareChi, ""},
		row{manySets, manySets, perSecond, hfexpire, bareChi, ""},
		row{loneGets, loneGets, perSecond, hfexpire, bareChi, ""},
		row{loneSets, loneSets, perSecond, hfexpire, bareChi, ""},
	)
}

// forEachField covers four fields in each of 1,000 hashes. Neighbours in the
// list are in different hashes.
func forEachField[T any](build func(hash, field string) T) (all []T) {
	for _, field := range fieldNames(0, 4) {
		for i := range 1000 {
			all = append(all, build(hashName(i), field))
		}
	}
	return all
}

func ourGet(hash, field string) call { return getField(hash, field, smallValue) }

func ourSet(hash, field string) call {
	body := toJSON(apitest.Obj{"value": smallValue, "ttl": 3600})
	return call{line: "PUT " + apitest.FieldPath(hash, field), body: body, want: `"ttl_ms":3600000,`}
}

func webdisGet(hash, field string) call {
	return call{line: fmt.Sprintf("GET /HGET/%s/%s", hash, field), want: `{"HGET":"` + smallValue + `"}`}
}

func webdisSet(hash, field string) call {
	return call{line: fmt.Sprintf("GET /HSETEX/%s/EX/3600/FIELDS/1/%s/%s", hash, field, smallValue), want: `{"HSETEX":1}`}
}

func batchRate(t *testing.T, server apitest.Client) float64 {
	sets := forEachField(func(hash, field string) apitest.Obj {
		return apitest.Obj{"op": "set", "key": hash, "field": field, "value": smallValue, "ttl": 3600}
	})
	var batches []call
	for batch := range slices.Chunk(sets, batchSize) {
		body := toJSON(apitest.Obj{"operations": batch})
		batches = append(batches, call{line: "POST /batch", body: body, want: `"ttl_ms":3600000,`, times: batchSize})
	}
	return batchSize * requestRate(t, server, manyConnections, batches)
}
