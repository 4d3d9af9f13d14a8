package access

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestEveryReplyHasARequestID(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, redistest.Embedded)
	idOf := func(c apitest.Client, request string) string { return c.Do(request, nil).Header.Get("X-Request-Id") }
	seen := map[string]bool{"": true}
	for _, request := range []string{"GET /healthz", "GET /healthz", "GET /nowhere", "PUT /healthz", "GET /hashes/none"} {
		id := idOf(r.Client, request)
		if seen[id] {
			t.Errorf("%s has the id %q", request, id)
		}
		seen[id] = true
	}
	for id, kept := range map[string]bool{"trace-1": true, "two words": false, "é": false, strings.Repeat("x", 129): false} {
		if got := idOf(r.With("X-Request-Id", id), "GET /healthz"); got == "" || (got == id) != kept {
			t.Errorf("the id %q came back as %q", id, got)
		}
	}
}

func TestAPanicIsAnsweredAndLoggedUnderItsRequestID(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, redistest.Embedded)
	r.Routes.Get("/faulty", func(http.ResponseWriter, *http.Request) { panic("boom") })
	reply := r.With("X-Request-Id", "trace-1").Get("/faulty").WantProblem(api.Internal)
	if log := r.Log.String(); !strings.Contains(log, "request_id=trace-1") || !strings.Contains(log, "boom") || strings.Contains(reply.Detail, "boom") {
		t.Errorf("the reply is %s", reply.Raw)
	}
}

func TestMetricsCountByRouteAndHoldNoNames(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, redistest.System, apitest.Held)
	for _, field := range []string{"private1", "private2"} {
		r.Do("PUT /hashes/private/fields/"+field, obj{"value": "private", "expires_at": "2020-01-01T00:00:00Z"})
	}
	r.Get("/hashes/private").Want(http.StatusNotFound)
	r.Get("/private").Want(http.StatusNotFound)
	r.Do("PRIVATE /healthz", nil)
	redistest.Must(t, r.Redis.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	r.Do("PUT /hashes/private/fields/f", obj{"value": "v"}).WantProblem(api.OutOfMemory)

	var text string
	for _, series := range []string{
		`hfexpire_http_request_duration_seconds_count{method="PUT",route="/hashes/{key}/fields/{field}",status="201"} 2`,
		`hfexpire_http_request_duration_seconds_count{method="GET",route="/hashes/{key}",status="404"} 1`,
		`hfexpire_http_request_duration_seconds_count{method="GET",route="none",status="404"} 1`,
		`hfexpire_http_request_duration_seconds_count{method="other",route="none"`,
		`hfexpire_redis_errors_total{kind="out_of_memory"} 1`,
		`hfexpire_expired_fields_total{path="access"} 2`,
		`hfexpire_expiry_lateness_seconds_count 2`,
		`hfexpire_oldest_overdue_seconds 0`,
		`hfexpire_webhook_backlog_seconds 0`,
	} {
		// A request is counted after its reply.
		redistest.Await(t, series, func() bool {
			text = string(r.Get("/metrics").Want(http.StatusOK).Raw)
			return strings.Contains(text, "\n"+series)
		})
	}
	if strings.Contains(strings.ToLower(text), "private") {
		t.Errorf("a caller's word is in the metrics:\n%s", text)
	}
}
