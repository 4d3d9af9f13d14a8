package access

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

const friend, stranger = "https://app.example.com", "https://other.example.com"

// page sends what a browser sends for a page of another site.
func page(c apitest.Client, origin string) apitest.Client {
	return c.With("Origin", origin).With("Sec-Fetch-Site", "cross-site")
}

func TestWithoutATokenOnlyOwnHostNamesAreAnswered(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, redistest.Embedded, func(s *apitest.Settings) { s.Handlers.Hosts = []string{"TTL.example.com"} })
	r.Fill("h", 1, nil)
	for _, host := range []string{"other.example.com", "localhost.example.com:8080", "127.0.0.1.example.com", "notlocalhost", "a.ttl.example.com"} {
		eachGuardedRoute(r, "h", func(request string, body any) {
			r.With("Host", host).Do(request, body).WantProblem(api.Forbidden, "--allowed-hosts")
		})
		r.With("Host", host).Get("/readyz").Want(http.StatusOK)
	}
	for _, host := range []string{"localhost:8080", "LOCALHOST", "app.localhost", "127.0.0.1", "[::1]:8080", "ttl.EXAMPLE.com:443"} {
		wantUntouched(r.With("Host", host), "h")
	}
}

func TestWithoutATokenOtherSitesCanNeitherWriteNorRead(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, redistest.Embedded)
	r.Fill("h", 1, nil)
	// Old browsers send only Origin, and a sandboxed page's is null.
	for _, c := range []apitest.Client{page(r.Client, stranger), r.With("Origin", stranger), r.With("Origin", "null"), r.With("Sec-Fetch-Site", "same-site")} {
		eachGuardedRoute(r, "h", func(request string, body any) {
			reply := c.Do(request, body)
			if !strings.HasPrefix(request, "GET") {
				reply.WantProblem(api.Forbidden, "--cors-origins")
			}
			if reply.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s: another site may read the reply", request)
			}
		})
	}
	wantUntouched(r.Client, "h")
	r.With("Origin", r.URL).With("Sec-Fetch-Site", "same-origin").Fill("h", 1, nil)
}

func TestATokenIsEnoughFromAnywhere(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, redistest.Embedded, withTokens(t))
	page(as(r, "admin"), stranger).With("Host", "ttl.example.com").Fill("h", 1, nil)
}

func TestCORSIsOnlyForListedOrigins(t *testing.T) {
	t.Parallel()
	listed := func(s *apitest.Settings) { s.Handlers.Origins = []string{friend} }
	open, guarded := apitest.Start(t, redistest.Embedded, listed), apitest.Start(t, redistest.Embedded, listed, withTokens(t))
	for origin, allowed := range map[string]string{friend: friend, stranger: "", friend + ".example.org": "", "http://app.example.com": ""} {
		preflight := page(guarded.Client, origin).With("Access-Control-Request-Method", "PATCH").
			With("Access-Control-Request-Headers", "authorization,content-type,last-event-id").Do("OPTIONS /hashes/h", nil)
		refusal := page(guarded.Client, origin).Get("/hashes/h").Want(http.StatusUnauthorized)
		write := page(open.Client, origin).Do("PATCH /hashes/h", obj{"fields": obj{"f": "v"}})
		for _, reply := range []*apitest.Reply{preflight, refusal, write} {
			if got := reply.Header.Get("Access-Control-Allow-Origin"); got != allowed {
				t.Errorf("%s: a %d allows the origin %q", origin, reply.Status, got)
			}
		}
		if (write.Status == http.StatusOK) != (origin == friend) {
			t.Errorf("%s: a write got %d", origin, write.Status)
		}
	}
}
