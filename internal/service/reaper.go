package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hfexpire/hfexpire/internal/store"
)

// What woke the reaper; the path label of the expiry metrics.
const (
	byIndex        = "index"
	byWrite        = "write"
	byNotification = "notification"
)

const (
	// surveyInterval is the most by which a deadline is late on a single server
	// when the replica that set it has died.
	surveyInterval = 100 * time.Millisecond
	// surveyWidth takes a cluster's slots in turn, all of them in 3.2 s, for
	// about 1% of a core in Redis.
	surveyWidth = 512
	// retryInterval follows background work that has failed.
	retryInterval = 100 * time.Millisecond
	// Retries are spaced out, up to a limit, since a failed node has thousands of slots.
	retrySpacing, longestRetry = time.Millisecond, 3 * time.Second
)

// The reaper removes fields at their deadlines. Every replica runs one; they
// need no leader, since a pass is atomic and removes only what is due.
type reaper struct {
	store *store.Store
	cfg   Config
	queue watchQueue
	// Relays have a queue of their own so that expiry goes on while the node
	// that holds the log is away.
	relays watchQueue
	failed nag

	mu sync.Mutex
	// overdue is the oldest overdue deadline in each stretch of partitions.
	overdue []time.Duration
	// lastRetry is the time of the latest retry that is planned.
	lastRetry time.Time
}

func newReaper(s *store.Store, cfg Config) *reaper {
	r := &reaper{store: s, cfg: cfg, failed: nag{log: cfg.Log, message: "expiry is held up and will be retried"}}
	r.queue.work, r.relays.work = r.reap, r.relay
	r.overdue = make([]time.Duration, (s.Partitions()+surveyWidth-1)/surveyWidth)
	return r
}

func (r *reaper) run(ctx context.Context) {
	r.relays.run(ctx, func() {
		r.queue.run(ctx, func() { r.surveyIndexes(ctx) })
	})
}

// surveyIndexes finds the deadlines that nothing else has told this replica of.
func (r *reaper) surveyIndexes(ctx context.Context) {
	var surveys sync.WaitGroup
	defer surveys.Wait()
	for stretch := 0; ; stretch = (stretch + 1) % len(r.overdue) {
		// On its own goroutine: a frozen node must not hold up the others.
		surveys.Go(func() { r.survey(ctx, stretch) })
		if !sleep(ctx, surveyInterval) {
			return
		}
	}
}

func (r *reaper) survey(ctx context.Context, stretch int) {
	first := stretch * surveyWidth
	end := min(first+surveyWidth, r.store.Partitions())
	visits, err := r.store.Survey(ctx, store.Partition(first), store.Partition(end))
	r.failed.about(ctx, err)
	var overdue time.Duration
	for _, visit := range visits {
		r.queue.watch(visit, byIndex)
		overdue = max(overdue, -visit.In)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		// The oldest may be in a partition that did not answer.
		overdue = max(overdue, r.overdue[stretch])
	}
	r.overdue[stretch] = overdue
	r.cfg.Metrics.OldestOverdue.Set(slices.Max(r.overdue).Seconds())
}

func (r *reaper) reap(ctx context.Context, p store.Partition, cause string) store.Visit {
	if next := r.pass(ctx, p, cause); !next.Due() {
		return next
	}
	// With a backlog, Redis runs one pass while the reply to the other travels.
	var passes sync.WaitGroup
	for range 2 {
		passes.Go(func() {
			next := r.pass(ctx, p, cause)
			for next.Due() {
				next = r.pass(ctx, p, cause)
			}
			r.queue.watch(next, cause)
		})
	}
	passes.Wait()
	return store.Visit{}
}

func (r *reaper) pass(ctx context.Context, p store.Partition, cause string) store.Visit {
	pass, err := r.store.Reap(ctx, p, cause)
	if err != nil {
		return r.retry(ctx, p, err)
	}
	r.failed.about(ctx, pass.Skipped)
	r.relays.watch(store.Visit{Partition: p, Needed: pass.Relay}, cause)
	return pass.Next
}

func (r *reaper) relay(ctx context.Context, p store.Partition, _ string) store.Visit {
	if err := r.store.Relay(ctx, p); err != nil {
		return r.retry(ctx, p, err)
	}
	return store.Visit{}
}

func (r *reaper) retry(ctx context.Context, p store.Partition, err error) store.Visit {
	r.failed.about(ctx, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	in := min(max(retryInterval, time.Until(r.lastRetry)+retrySpacing), longestRetry)
	r.lastRetry = time.Now().Add(in)
	return store.Visit{Partition: p, Needed: true, In: in}
}
