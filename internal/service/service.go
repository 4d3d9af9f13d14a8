// Package service translates requests into operations on the markers and sorted
// sets that the store keeps, and runs the background work: the reaper, the
// listener for notifications, the event feed and the webhook.
package service

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hfexpire/hfexpire/internal/metrics"
	"github.com/hfexpire/hfexpire/internal/store"
)

// Config holds the settings of the background work.
type Config struct {
	// Notifications listens for expiring markers, and ConfigureNotifications
	// allows CONFIG SET to turn their announcement on.
	Notifications, ConfigureNotifications bool
	// Events says that the store records events.
	Events    bool
	Retention store.Retention
	// Webhook is nil if there is none.
	Webhook *Webhook

	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// A Service answers requests. Its answers are right whether or not Run is running.
type Service struct {
	cfg    Config
	store  *store.Store
	reaper *reaper
	feed   *feed
}

// New returns a service on an open store.
func New(s *store.Store, cfg Config) *Service {
	return &Service{cfg: cfg, store: s, reaper: newReaper(s, cfg), feed: newFeed(s, cfg.Log)}
}

// Run does the background work until ctx ends, and returns once it has stopped.
func (s *Service) Run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { s.reaper.run(ctx) })
	work.Go(func() { s.feed.run(ctx) })
	work.Go(func() { s.enforceRetention(ctx) })
	if s.cfg.Notifications {
		work.Go(func() { newListener(s.store, s.reaper, s.cfg).run(ctx) })
	}
	if s.cfg.Webhook != nil {
		work.Go(func() { newCourier(s.store, s.feed, s.cfg).run(ctx) })
	}
	work.Wait()
}

// Ready fails unless Redis answers.
func (s *Service) Ready(ctx context.Context) error { return fromStore(s.store.Ping(ctx)) }

// run carries out operations, and tells the reaper of the deadlines they set.
func (s *Service) run(ctx context.Context, ops ...*store.Op) {
	s.store.Run(ctx, ops...)
	var last store.Visit
	for _, op := range ops {
		if op.Visit != last {
			last = op.Visit
			s.reaper.queue.watch(last, byWrite)
		}
	}
}

// Expect tells the reaper that a deadline was set without this service's
// knowledge, on a single server, to pass after the given time.
func (s *Service) Expect(in time.Duration) {
	s.reaper.queue.watch(store.Visit{Needed: true, In: in}, byWrite)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// A nag logs a failure of repeated work, but not every time.
type nag struct {
	log     *slog.Logger
	message string

	mu   sync.Mutex
	last time.Time
}

func (n *nag) about(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.last) > 10*time.Second {
		n.last = time.Now()
		n.log.Warn(n.message, "error", err)
	}
}
