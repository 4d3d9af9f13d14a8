package service

import (
	"errors"
	"fmt"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/store"
)

// An Error is a refusal or a failure that the caller is told about.
type Error struct {
	Code   api.Code
	Detail string
	// TTLMs is the time left of what stands in the way, if that has a TTL.
	TTLMs *int64
	// Fields are those in the way of a write to many.
	Fields []string
	// Cause is for the operator's log only.
	Cause error
}

func (e *Error) Error() string { return e.Detail }
func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an Error with a formatted detail.
func Errorf(code api.Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return Errorf(api.InvalidRequest, format, args...) }

// within says in which part of a request an Error arose.
func within(part string, err error) error {
	if known, ok := errors.AsType[*Error](err); ok {
		known.Detail = part + ": " + known.Detail
	}
	return err
}

func fromStore(err error) error {
	switch {
	case errors.Is(err, store.ErrOutcomeUnknown):
		return &Error{Code: api.OutcomeUnknown, Cause: err,
			Detail: "the write was sent to Redis and its reply was lost, so it may have been carried out; read before you repeat it"}
	case errors.Is(err, store.ErrUnavailable):
		return &Error{Code: api.Unavailable, Cause: err, Detail: "Redis is unavailable, and the request changed nothing; try again"}
	case errors.Is(err, store.ErrOutOfMemory):
		return &Error{Code: api.OutOfMemory, Cause: err, Detail: "Redis is at its memory limit and nothing was written; reads and deletes still work"}
	case errors.Is(err, store.ErrDenied):
		return &Error{Code: api.Forbidden, Cause: err, Detail: "the service's Redis user may not access this hash"}
	case errors.Is(err, store.ErrBadCursor):
		return errBadCursor()
	}
	return err
}

// refusal returns the error for an operation that did not succeed. The field
// is nil for one on a whole hash.
func refusal(op *store.Op, field *string) error {
	if op.Err != nil {
		return fromStore(op.Err)
	}
	if op.Status == store.OK || op.Status == store.Created {
		return nil
	}
	subject := fmt.Sprintf("hash %q", op.Key())
	if field != nil {
		subject = fmt.Sprintf("field %q of %s", *field, subject)
	}
	var err *Error
	switch op.Status {
	case store.NotFound:
		err = Errorf(api.NotFound, "%s does not exist or has expired", subject)
	case store.WrongType:
		err = Errorf(api.WrongType, "key %q holds a %s, not a hash", op.Key(), op.Value)
	case store.ConditionFailed:
		err = Errorf(api.ConditionFailed, "%s does not meet the request's condition, so nothing was changed", subject)
		if names := op.Names(); len(names) > 0 {
			err.Fields = names
		}
	case store.NotANumber:
		err = Errorf(api.NotANumber, "%s does not hold a number", subject)
	case store.OutOfRange:
		err = Errorf(api.OutOfRange, "%s would pass min, max or the range of a 64-bit integer, so it was not changed", subject)
	case store.HashFull:
		err = Errorf(api.HashFull, "hash %q would have more than max_fields live fields", op.Key())
	case store.TooFar:
		return errTooFar("the TTL")
	case store.ReplyFull:
		err = Errorf(api.TooLarge, "not run: the reply already holds %d MiB of values; send this operation again", store.MaxReplyBytes>>20)
	default:
		return fmt.Errorf("unexpected status %q", op.Status)
	}
	err.TTLMs = deadlineOf(op.Deadline, op.Now).TTLMs
	return err
}
