package events

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
	"github.com/hfexpire/hfexpire/internal/store"
)

func TestReplicasShareAWebhook(t *testing.T) {
	redistest.Each(t, redistest.All, func(t *testing.T, kind redistest.Kind) {
		hook := newReceiver(t, accept)
		first := apitest.Start(t, kind, hook.option("cart:", "seat:"))
		second := apitest.Attach(t, first.Redis, hook.option("seat:", "cart:"))
		first.Fill("user:1", 10, soon)
		first.Fill("cart:1", 300, soon)
		second.Fill("seat:1", 300, soon)
		poll(first.Client, "0", 610)
		lapse(first.Client, "seat:last", 1)

		events := hook.await(601)
		wantDistinct(t, events, 601)
		wantNames(t, events[600:], "seat:last/f0")
		// A replica that stalls for seconds loses its turn, and one post is repeated.
		if _, all := hook.received(); len(all) > 601+250 {
			t.Errorf("601 events were posted as %d", len(all))
		}
	})
}

func TestAFailedPostIsRepeatedAndNeverRedirected(t *testing.T) {
	t.Parallel()
	answers := []int{http.StatusInternalServerError, http.StatusTemporaryRedirect, http.StatusFound, http.StatusGone, http.StatusAccepted}
	hook := newReceiver(t, func(p post) int { return answers[min(p.number, len(answers))-1] })
	r := apitest.Start(t, redistest.Embedded, hook.option())
	began := time.Now()
	lapse(r.Client, "h", 1)

	wantNames(t, hook.await(1), "h/f0")
	// The four pauses are at least 25, 50, 100 and 200 ms.
	if took := time.Since(began); took < 375*time.Millisecond {
		t.Errorf("five posts took only %v", took)
	}
	posts := hook.awaitPosts(len(answers))
	for _, p := range posts {
		if p.path != "/hook" || p.header.Get("Webhook-Id") != posts[0].header.Get("Webhook-Id") || p.header.Get("Content-Type") != "application/json" {
			t.Errorf("post %d went to %s with %v", p.number, p.path, p.header)
		}
	}
	redistest.Await(t, "the posts to be counted", func() bool {
		return metric(r.Client, `hfexpire_webhook_posts_total{outcome="delivered"}`) == 1
	})
	if failed := metric(r.Client, `hfexpire_webhook_posts_total{outcome="failed"}`); failed != 4 {
		t.Errorf("%v posts are counted as failed", failed)
	}
}

func TestPostsShrinkUntilTheReceiverTakesThem(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t, func(p post) int {
		if len(p.body) > 2000 {
			return http.StatusRequestEntityTooLarge
		}
		return http.StatusOK
	})
	r := apitest.Start(t, redistest.System, hook.option())
	lapse(r.Client, "h", 300)
	hook.await(300)
	_, accepted := hook.received()
	wantDistinct(t, accepted, 300)
	if strings.Contains(r.Log.String(), "answered 413") {
		t.Error("shrinking is logged as a failure")
	}
}

func TestAWebhookThatFallsBehindGetsAGap(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t, func(p post) int {
		if nameOf(p.Events[0]) == "old/f0" {
			return http.StatusRequestEntityTooLarge
		}
		return http.StatusOK
	})
	r := apitest.Start(t, redistest.System, hook.option(), retaining(store.Retention{Events: 1}))
	lapse(r.Client, "old", 1)
	redistest.Await(t, "the refusal to show", func() bool {
		return strings.Contains(r.Log.String(), "raise its limit") && metric(r.Client, "hfexpire_webhook_backlog_seconds") > 0
	})

	lapse(r.Client, "new", 1)
	wantNames(t, hook.await(2), "gap", "new/f0")
	redistest.Await(t, "the backlog to clear", func() bool { return metric(r.Client, "hfexpire_webhook_backlog_seconds") == 0 })
}

func TestWebhookProgressOutlivesARestart(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	hook := newReceiver(t, func(post) int {
		if down.Load() {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	flags := append(hook.flags(), "--data-dir", t.TempDir())
	p := apitest.StartProcess(t, flags...)
	lapse(p.Client, "delivered", 1)
	hook.await(1)
	down.Store(true)
	lapse(p.Client, "pending", 1)
	hook.awaitPosts(2)
	p.Stop()

	down.Store(false)
	apitest.StartProcess(t, flags...)
	hook.await(2)
	_, accepted := hook.received()
	wantNames(t, accepted[:2], "delivered/f0", "pending/f0")
}

// newHangingReceiver never answers its first post.
func newHangingReceiver(t *testing.T) *receiver {
	return newReceiver(t, func(p post) int {
		if p.number == 1 {
			<-t.Context().Done()
			return http.StatusGatewayTimeout
		}
		return http.StatusOK
	})
}

func TestAPostThatHangsKeepsItsLeaseUntilItTimesOut(t *testing.T) {
	t.Parallel()
	hook := newHangingReceiver(t)
	r := apitest.Start(t, redistest.System, hook.option())
	lapse(r.Client, "h", 1)
	hook.awaitPosts(1)
	leases := map[string]bool{}
	redistest.Await(t, "the post to be repeated", func() bool {
		leases[fmt.Sprint(r.Redis.Client.HGetAll(t.Context(), "_hfexpireEventsState").Val())] = true
		_, accepted := hook.received()
		return len(accepted) == 1
	})
	// Taking and releasing it twice makes four states; renewing makes one a second.
	if len(leases) <= 5 {
		t.Errorf("the lease was not renewed: %v", leases)
	}
}

func TestAnotherReplicaTakesOverFromOneThatDiesDuringAPost(t *testing.T) {
	t.Parallel()
	hook := newHangingReceiver(t)
	redis := redistest.Start(t, redistest.System)
	doomed := startProgram(t, redis, hook.flags()...)
	lapse(doomed.Client, "h", 1)
	hook.awaitPosts(1)
	doomed.Kill()

	apitest.Attach(t, redis, hook.option())
	wantNames(t, hook.await(1), "h/f0")
}
