package service

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/store"
)

// An Event is encoded once, however many readers get it.
type Event struct {
	ID string
	// JSON is the api.Event.
	JSON []byte

	position store.Position
	hash     string
	gap      bool
}

func newEvent(e store.Event) Event {
	event := api.Event{
		Type: api.EventExpired, HashName: api.NewHashName(e.Hash), FieldName: api.NewFieldName(e.Field),
		ExpiresAt: formatTime(e.Deadline), RemovedAt: formatTime(e.RemovedAt),
	}
	if e.Value != nil {
		event.FieldValue = api.NewFieldValue(*e.Value)
	}
	return encoded(event, e.Position, e.Hash)
}

func newGap(trimmed store.Position) Event { return encoded(api.Event{Type: api.EventGap}, trimmed, "") }

func encoded(event api.Event, position store.Position, hash string) Event {
	event.ID = position.String()
	text, err := json.Marshal(&event)
	if err != nil {
		panic(err) // Its strings are valid UTF-8, and nothing else can fail.
	}
	return Event{ID: event.ID, JSON: text, position: position, hash: hash, gap: event.Type == api.EventGap}
}

// AppendEvents appends the events as a JSON array.
func AppendEvents(buffer []byte, events []Event) []byte {
	buffer = append(buffer, '[')
	for i, event := range events {
		if i > 0 {
			buffer = append(buffer, ',')
		}
		buffer = append(buffer, event.JSON...)
	}
	return append(buffer, ']')
}

// oldest is the cursor before the oldest event kept.
const oldest = "0"

// An EventReader goes through the log at its own pace, and holds nothing in
// Redis. It is for one goroutine.
type EventReader struct {
	feed  *feed
	scope Scope
	at    store.Position
	// fromOldest is a reader that has not yet started, and so has missed nothing.
	fromOldest bool
	// current says that it has been at the end of the log, so that the feed's
	// recent events are all it needs.
	current bool
}

// Events returns a reader of the events of hashes that start with prefix. It
// starts after an id or cursor, at the oldest event for "0", or now for "".
func (s *Service) Events(ctx context.Context, scope Scope, after, prefix string) (*EventReader, error) {
	if !s.cfg.Events {
		return nil, Errorf(api.NotFound, "the event log is turned off by --events=false")
	}
	narrowed, ok := scope.narrowed(prefix)
	if !ok {
		return nil, errOutOfScope(scope)
	}
	r := &EventReader{feed: s.feed, scope: narrowed, fromOldest: after == oldest}
	if r.fromOldest {
		return r, nil
	}
	if after != "" {
		if r.at, ok = store.ParsePosition(after); !ok {
			return nil, invalid("after must be the id of an event, a cursor, or 0 for the oldest event kept")
		}
		return r, nil
	}
	var err error
	r.at, err = s.store.LogHead(ctx)
	return r, fromStore(err)
}

// Cursor is where another reader can take over.
func (r *EventReader) Cursor() string {
	if r.fromOldest {
		return oldest
	}
	return r.at.String()
}

// Next returns up to limit events. If there are none it waits that long for
// some, or until ctx ends.
func (r *EventReader) Next(ctx context.Context, limit int, wait time.Duration) ([]Event, error) {
	began := time.Now()
	var timeout <-chan time.Time
	for {
		events, grown, covered := r.feed.since(r.at)
		if !covered || !r.current {
			var err error
			if events, err = r.readLog(ctx, limit); err != nil {
				return nil, err
			}
		}
		if page := r.pick(events, limit); len(page) > 0 {
			return page, nil
		}
		if len(events) > 0 {
			if time.Since(began) > max(wait, searchTime) {
				return nil, nil
			}
			continue
		}
		if r.current = true; wait == 0 {
			return nil, nil
		}
		if timeout == nil {
			timeout = time.After(wait - time.Since(began))
		}
		if !r.feed.await(ctx, grown, timeout) {
			return nil, nil
		}
	}
}

func (r *EventReader) readLog(ctx context.Context, limit int) ([]Event, error) {
	if !r.scope.covers("") {
		limit = api.MaxItems // Most may be filtered out.
	}
	events, trimmed, err := r.feed.read(ctx, r.at, limit)
	if err != nil {
		return nil, fromStore(err)
	}
	if r.fromOldest {
		r.at, r.fromOldest = trimmed, false
	}
	if r.at.Compare(trimmed) < 0 {
		events = append([]Event{newGap(trimmed)}, events...)
	}
	return events, nil
}

// pick moves past events, and returns those that the reader is to get.
func (r *EventReader) pick(events []Event, limit int) (page []Event) {
	for _, event := range events {
		if len(page) == limit {
			break
		}
		if r.at = event.position; event.gap || r.scope.covers(event.hash) {
			page = append(page, event)
		}
	}
	return page
}

// enforceRetention trims the log, also while nothing is added to it.
func (s *Service) enforceRetention(ctx context.Context) {
	failed := nag{log: s.cfg.Log, message: "the event log could not be trimmed"}
	for ctx.Err() == nil {
		more, err := s.store.TrimLog(ctx, s.cfg.Retention)
		if failed.about(ctx, err); !more {
			sleep(ctx, 500*time.Millisecond)
		}
	}
}
