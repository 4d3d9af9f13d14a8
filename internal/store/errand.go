package store

import "context"

// lightWork is the budget, in fields, with which background work starts in a
// cluster's slot. Most slots have little due, and twenty then share a round trip.
const lightWork = tripWeight / 20

// An errand is a call of the reaper or the relay.
type errand struct {
	ctx    context.Context
	call   *call
	fields int
	done   chan error
}

func (e *errand) weight() int       { return e.fields }
func (e *errand) abandon(err error) { e.done <- err }

// runErrand runs a script that handles up to about that many fields.
func (s *Store) runErrand(ctx context.Context, entry string, p Partition, fields int, args ...any) (any, error) {
	lanes, err := s.lanesOf(ctx, p)
	if err != nil {
		return nil, err
	}
	c := newCall(s.script(entry), append(s.callArgs(p, len(args)), args...))
	e := &errand{ctx: ctx, call: c, fields: fields, done: make(chan error, 1)}
	if lanes.errands.enqueue(e) {
		lanes.errands.lead()
	}
	err = <-e.done
	return c.Val(), err
}

func (s *Store) sendErrands(errands []*errand) (calls []*call) {
	var wanted []*errand
	for _, e := range errands {
		if err := e.ctx.Err(); err != nil {
			e.abandon(err)
		} else {
			wanted, calls = append(wanted, e), append(calls, e.call)
		}
	}
	s.send(context.Background(), calls...)
	for _, e := range wanted {
		e.done <- s.failure(e.call.err(), false)
	}
	return calls
}
