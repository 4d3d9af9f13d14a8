package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"github.com/redis/go-redis/v9"
)

// retryPause is short beside a failover and long beside a round trip.
const retryPause = 20 * time.Millisecond

// A call is one run of a script. go-redis sends it at most once.
type call struct {
	*redis.Cmd
	script *script
	// name is the script's SHA or source, and written says that go-redis has
	// asked for it, which it does as it writes the command.
	name    string
	written bool
}

func (*call) NoRetry() bool { return true }

type scriptName struct{ call *call }

func (n scriptName) MarshalBinary() ([]byte, error) {
	n.call.written = true
	// A pipeline leaves an earlier MOVED in place when the reply from the next
	// node is lost, and the call would pass for one that has not run.
	n.call.SetErr(nil)
	return []byte(n.call.name), nil
}

// callArgs starts the arguments of a call in a partition.
func (s *Store) callArgs(p Partition, capacity int) []any {
	args := append(make([]any, 0, capacity+5), "EVALSHA", nil)
	if s.cluster == nil {
		return append(args, "0")
	}
	absent := s.schema.keys(p).absent
	return append(args, "2", absent[0], absent[1])
}

func newCall(script *script, args []any) *call {
	c := &call{script: script, name: script.sha}
	args[1] = scriptName{c}
	c.reset(args)
	return c
}

func (c *call) reset(args []any) {
	c.Cmd, c.written = redis.NewCmd(context.Background(), args...), false
	c.SetFirstKeyPos(3)
}

// err is nil if the call has a reply. A pipeline copies one command's error to
// others that ran, and those must not be taken for failed and sent again.
func (c *call) err() error {
	if c.Val() != nil {
		return nil
	}
	return c.Err()
}

// send runs calls in one round trip, or two if Redis has lost its scripts.
func (s *Store) send(ctx context.Context, calls ...*call) {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	s.process(ctx, calls)

	var unknown []*call
	for _, c := range calls {
		if redis.HasErrorPrefix(c.err(), "NOSCRIPT") {
			args := c.Args()
			args[0], c.name = "EVAL", c.script.source
			c.reset(args)
			unknown = append(unknown, c)
		}
	}
	if len(unknown) > 0 {
		s.process(ctx, unknown)
	}
}

// process leaves each call's outcome in the call.
func (s *Store) process(ctx context.Context, calls []*call) {
	if len(calls) == 1 {
		_ = s.client.Process(ctx, calls[0])
		return
	}
	pipeline := s.client.Pipeline()
	for _, c := range calls {
		_ = pipeline.Process(ctx, c)
	}
	_, _ = pipeline.Exec(ctx)
}

// evalOnce runs a script and returns its reply.
func (s *Store) evalOnce(ctx context.Context, entry string, p Partition, args ...any) (any, error) {
	c := newCall(s.script(entry), append(s.callArgs(p, len(args)), args...))
	s.send(ctx, c)
	return c.Val(), s.failure(c.err(), false)
}

// eval runs a script that is safe to run twice, with retries.
func (s *Store) eval(ctx context.Context, entry string, p Partition, args ...any) (reply any, err error) {
	err = s.retrying(ctx, func() error {
		reply, err = s.evalOnce(ctx, entry, p, args...)
		return err
	})
	return reply, err
}

func (s *Store) evalText(ctx context.Context, entry string, p Partition, args ...any) (string, error) {
	reply, err := s.eval(ctx, entry, p, args...)
	return text(reply), err
}

func (s *Store) retrying(ctx context.Context, attempt func() error) error {
	for start := time.Now(); ; {
		if err := attempt(); !errors.Is(err, ErrUnavailable) || !s.pauseForRetry(ctx, start) {
			return err
		}
	}
}

// pauseForRetry reports whether work that began at start may be tried again.
func (s *Store) pauseForRetry(ctx context.Context, start time.Time) bool {
	if time.Since(start) > s.cfg.Timeout/2 {
		return false
	}
	select {
	case <-time.After(retryPause):
		return true
	case <-ctx.Done():
		return false
	}
}

// failure sorts an error of go-redis into this package's errors, and counts it.
// mayHaveWritten says that the command changes data and was sent.
func (s *Store) failure(err error, mayHaveWritten bool) error {
	if err == nil {
		return nil
	}
	var (
		reply   redis.Error
		network *net.OpError
	)
	switch {
	case errors.Is(err, context.Canceled) && !mayHaveWritten:
		return errors.Join(ErrUnavailable, err) // The caller has left; Redis has not failed.
	case errors.As(err, &reply):
		return s.replyFailure(err.Error())
	case mayHaveWritten && (!errors.As(err, &network) || network.Op != "dial"):
		return s.counted("outcome_unknown", ErrOutcomeUnknown, err.Error())
	default:
		return s.counted("unavailable", ErrUnavailable, err.Error())
	}
}

// Redis 6.2 wraps the errors of a script, so these match anywhere.
var (
	deniedReply = regexp.MustCompile(`NOPERM|ACL failure|The user executing the script can't`)
	// notRunReply turns away a command, or a script's first write.
	notRunReply = regexp.MustCompile(`\b(TRYAGAIN|CLUSTERDOWN|MOVED|ASK|LOADING|MASTERDOWN|READONLY|BUSY|UNBLOCKED|` +
		`MISCONF|NOREPLICAS|NOAUTH|WRONGPASS|max number of clients|cluster is down)\b`)
	outOfMemoryReply = regexp.MustCompile(`\bOOM\b`)
)

func (s *Store) replyFailure(message string) error {
	switch {
	case deniedReply.MatchString(message): // First, since it may quote a name with any word in it.
		return s.counted("denied", ErrDenied, message)
	case notRunReply.MatchString(message):
		return s.counted("unavailable", ErrUnavailable, message)
	case outOfMemoryReply.MatchString(message):
		return s.counted("out_of_memory", ErrOutOfMemory, message)
	default:
		return s.counted("other", errors.New("unexpected error from Redis"), message)
	}
}

func (s *Store) counted(label string, kind error, cause string) error {
	s.cfg.Metrics.RedisErrors.WithLabelValues(label).Inc()
	if s.cluster != nil {
		// A dead primary sends no redirect to its successor.
		s.cluster.ReloadState(context.Background())
	}
	return fmt.Errorf("%w: %s", kind, cause)
}
