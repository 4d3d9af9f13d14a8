package store

import (
	"context"
	"errors"
	"os"
	"sync"
)

const (
	// laneWidth is the number of round trips that a lane has under way. With
	// two, Redis works on one while the reply to the other is being read.
	laneWidth = 2
	// tripWeight is the work, in fields, at which a round trip takes on no more.
	tripWeight = 1000
)

// Each node has lanes of its own, so a frozen one holds up no other. Background
// work has a separate lane, so a request waits for two of its trips at most.
type nodeLanes struct {
	jobs    lane[*job]
	errands lane[*errand]
}

func (s *Store) lanesOf(ctx context.Context, p Partition) (*nodeLanes, error) {
	node, err := s.primaryOf(ctx, p)
	if err != nil {
		return nil, s.failure(err, false)
	}
	address := node.Options().Addr
	found, ok := s.lanes.Load(address)
	if !ok {
		found, _ = s.lanes.LoadOrStore(address, &nodeLanes{
			jobs:    lane[*job]{store: s, send: s.sendJobs},
			errands: lane[*errand]{store: s, send: s.sendErrands},
		})
	}
	return found.(*nodeLanes), nil
}

// Cargo is what a lane carries.
type cargo interface {
	weight() int
	// abandon ends it without sending it.
	abandon(error)
}

// A lane carries work to one node. What arrives while it is busy is merged into
// the next round trip, and what arrives alone is sent at once.
type lane[T cargo] struct {
	store *Store
	// send makes one round trip, ends the cargo, and returns the calls it made.
	send func([]T) []*call

	mu      sync.Mutex
	waiting []T
	senders int
}

// enqueue reports whether the caller has become a sender, and must call lead.
func (l *lane[T]) enqueue(item T) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, item)
	if l.senders == laneWidth {
		return false
	}
	l.senders++
	return true
}

// lead makes one trip itself, which saves a lone request two goroutine
// switches, and leaves any more to another goroutine.
func (l *lane[T]) lead() {
	if l.trip() {
		go l.drain()
	}
}

func (l *lane[T]) drain() {
	for l.trip() {
		continue
	}
}

// trip sends what is waiting, and reports whether more is.
func (l *lane[T]) trip() (more bool) {
	var frozen error
	if taken := l.take(); len(taken) > 0 {
		frozen = timeoutAmong(l.send(taken))
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if frozen != nil {
		// Waiting for a turn to time out would only make their failure slower.
		for _, item := range l.waiting {
			item.abandon(l.store.failure(frozen, false))
		}
		l.waiting = nil
	}
	if len(l.waiting) == 0 {
		l.senders--
	}
	return len(l.waiting) > 0
}

func (l *lane[T]) take() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for weight := 0; n < len(l.waiting) && weight < tripWeight; n++ {
		weight += l.waiting[n].weight()
	}
	taken := l.waiting[:n:n]
	if l.waiting = l.waiting[n:]; len(l.waiting) == 0 {
		l.waiting = nil // lets go of what was taken
	}
	return taken
}

func timeoutAmong(calls []*call) error {
	for _, c := range calls {
		if err := c.err(); errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}
