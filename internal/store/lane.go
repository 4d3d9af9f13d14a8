package store

import (
	"context"
	"errors"
	"os"
	"strconv"
	"sync"
)

const (
	// laneWidth is the number of round trips that a lane has under way. With
	// two, Redis works on one while the reply to the other is being read.
	laneWidth = 2
	// A round trip takes on waiting jobs until it has this many arguments or bytes.
	tripArgs, tripBytes = 4000, 1 << 20
	// backgroundWidth is the number of reaper and relay calls that a node has
	// under way. A request can wait behind that many, of about 2 ms each.
	backgroundWidth = 2
)

// A lane carries jobs to one node. Jobs that arrive while it is busy are merged
// into the next round trip; a lone job is sent at once, on its own goroutine.
// A frozen node holds up only its own lane.
type lane struct {
	store      *Store
	background chan struct{}

	mu      sync.Mutex
	waiting []*job
	senders int
}

func (s *Store) laneOf(ctx context.Context, p Partition) (*lane, error) {
	node, err := s.primaryOf(ctx, p)
	if err != nil {
		return nil, s.failure(err, false)
	}
	address := node.Options().Addr
	found, ok := s.lanes.Load(address)
	if !ok {
		found, _ = s.lanes.LoadOrStore(address, &lane{store: s, background: make(chan struct{}, backgroundWidth)})
	}
	return found.(*lane), nil
}

// dispatch sends each job once, and returns when all have their outcome.
func (s *Store) dispatch(ctx context.Context, jobs []*job) {
	var done sync.WaitGroup
	var idle []*lane
	for _, j := range jobs {
		var l *lane
		if l, j.err = s.laneOf(ctx, j.partition); j.err != nil {
			continue
		}
		j.done = &done
		done.Add(1)
		if l.enqueue(j) {
			idle = append(idle, l)
		}
	}
	for i, l := range idle {
		// The caller makes one trip itself, which saves a lone request two
		// goroutine switches.
		if i < len(idle)-1 || l.trip() {
			go l.drain()
		}
	}
	done.Wait()
}

// enqueue reports whether the caller has become a sender, and must call trip
// until that returns false.
func (l *lane) enqueue(j *job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, j)
	if l.senders == laneWidth {
		return false
	}
	l.senders++
	return true
}

func (l *lane) drain() {
	for l.trip() {
		continue
	}
}

// trip sends the jobs that are waiting, and reports whether more are.
func (l *lane) trip() (more bool) {
	frozen := l.store.sendJobs(l.take())

	l.mu.Lock()
	defer l.mu.Unlock()
	if frozen != nil {
		// Waiting for a turn to time out would only make their 503 slower.
		for _, j := range l.waiting {
			j.err = l.store.failure(frozen, false)
			j.done.Done()
		}
		l.waiting = nil
	}
	if len(l.waiting) == 0 {
		l.senders--
	}
	return len(l.waiting) > 0
}

func (l *lane) take() []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, args, bytes := 0, 0, 0
	for ; n < len(l.waiting) && args < tripArgs && bytes < tripBytes; n++ {
		for _, op := range l.waiting[n].ops {
			args += 3 + len(op.args)
			for _, arg := range op.args {
				bytes += len(arg)
			}
		}
	}
	taken := l.waiting[:n:n]
	if l.waiting = l.waiting[n:]; len(l.waiting) == 0 {
		l.waiting = nil // lets go of the jobs' values
	}
	return taken
}

// sendJobs makes one call for each partition among the jobs. It returns the
// error of a call that timed out.
func (s *Store) sendJobs(jobs []*job) (timeout error) {
	if len(jobs) == 0 {
		return nil
	}
	groups := s.groupJobs(jobs)
	calls := make([]*call, len(groups))
	for i, group := range groups {
		calls[i] = s.operationsCall(group)
	}
	// The call belongs to no one request, so none of them may cancel it.
	s.send(context.Background(), calls...)
	for i, group := range groups {
		s.distribute(calls[i], group)
		if err := calls[i].err(); errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			timeout = err
		}
	}
	return timeout
}

// groupJobs gathers the jobs that can share a call.
func (s *Store) groupJobs(jobs []*job) [][]*job {
	if s.cluster == nil {
		return [][]*job{jobs}
	}
	type kind struct {
		partition  Partition
		valueLimit int
	}
	var groups [][]*job
	index := map[kind]int{}
	for _, j := range jobs {
		i, ok := index[kind{j.partition, j.valueLimit}]
		if !ok {
			i = len(groups)
			index[kind{j.partition, j.valueLimit}] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], j)
	}
	return groups
}

// operationsCall lays the jobs out as run.lua reads them. Strings go in by
// pointer, which spares an allocation for each.
func (s *Store) operationsCall(jobs []*job) *call {
	size, name := 1, jobs[0].ops[0].name
	for _, j := range jobs {
		for _, op := range j.ops {
			if op.name != name {
				name = mixedOperations
			}
			size += 3 + len(op.args)
		}
	}
	valueLimit := ""
	if jobs[0].valueLimit > 0 {
		valueLimit = strconv.Itoa(jobs[0].valueLimit)
	}
	args := append(s.callArgs(jobs[0].partition, size), valueLimit)
	for _, j := range jobs {
		for _, op := range j.ops {
			args = append(args, &op.name, &op.key, len(op.args))
			for i := range op.args {
				args = append(args, &op.args[i])
			}
		}
	}
	return newCall(s.operations[name], args)
}

// distribute hands the outcome of a call to its jobs, and releases them.
func (s *Store) distribute(c *call, jobs []*job) {
	if err := c.err(); err != nil {
		for _, j := range jobs {
			j.err = s.failure(err, c.written && j.writes())
			j.done.Done()
		}
		return
	}
	reply := list(c.Val())
	now, visit := s.readReport(reply[0], jobs[0].partition, "access")
	for _, j := range jobs {
		for _, op := range j.ops {
			reply = reply[1:]
			r := list(reply[0])
			op.Result = Result{
				Status: Status(text(r[0])), Now: now, Visit: visit,
				Deadline: integer(element(r, 1)), Value: text(element(r, 2)),
				Count: int(integer(element(r, 3))), items: list(element(r, 4)),
			}
			if op.Status == failed {
				op.Result = Result{Err: s.replyFailure(op.Value)}
			}
		}
		j.done.Done()
	}
}
