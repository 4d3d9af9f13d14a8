package handlers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/service"
)

const (
	maxWait = 60 * time.Second
	// heartbeatInterval keeps a stream open through proxies, whose usual idle
	// limit is a minute.
	heartbeatInterval = 15 * time.Second
	// stallLimit is how long a reader may take nothing before it is cut off. It
	// can resume where it was.
	stallLimit = time.Minute
)

// @ID			readEvents
// @Summary	Read expiry events
// @Description	There is one event for each expired field. With "Accept: text/event-stream" the answer is an endless stream of Server-Sent Events, which resumes from Last-Event-ID. A reader that the log was trimmed past first gets an event of type gap.
// @Tags		events
// @Param		after	query	string	false	"An event's id or a cursor; 0 for the oldest event kept. Without it, reading starts now"	extensions(x-example=0)
// @Param		limit	query	int	false	"The most to return"	minimum(1) maximum(1000) default(100)
// @Param		prefix	query	string	false	"Only hashes whose names start with this"
// @Param		wait	query	number	false	"Seconds to wait for an event before answering with an empty page"	minimum(0) maximum(60)
// @Success	200	{object}	api.EventPage	"A page of events"
// @Router		/events [get]
func (h *handlers) events(w http.ResponseWriter, r *http.Request, scope service.Scope) error {
	query, err := read(r, &noBody{}, "after", "limit", "prefix", "wait")
	if err != nil {
		return err
	}
	limit, err := readLimit(query)
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseFloat(strings.TrimSuffix(cmp.Or(query.Get("wait"), "0"), "s"), 64)
	if inRange := seconds >= 0 && seconds <= maxWait.Seconds(); err != nil || !inRange {
		return invalid("wait must be a number of seconds from 0 to %v", maxWait.Seconds())
	}
	// EventSource reconnects to its first URL, so the header is the later word.
	after := cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("after"))
	reader, err := h.service.Events(r.Context(), scope, after, query.Get("prefix"))
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(h.cfg.Closing, cancel)()
	if strings.Contains(r.Header.Get("Accept"), "text/event-stream") && r.Method == http.MethodGet {
		return h.stream(ctx, w, r, scope, reader)
	}
	events, err := reader.Next(ctx, limit, time.Duration(seconds*float64(time.Second)))
	if err != nil {
		return err
	}
	page := service.AppendEvents([]byte(`{"events":`), events)
	writeBody(w, http.StatusOK, jsonType, fmt.Appendf(page, `,"cursor":%q}`, reader.Cursor()))
	return nil
}

// stream sends events until the reader goes, the server closes or Redis fails.
// The reader then reconnects with the last id that it got.
func (h *handlers) stream(ctx context.Context, w http.ResponseWriter, r *http.Request, scope service.Scope, reader *service.EventReader) error {
	opening := []byte("retry: 1000\n")
	// The first read comes before the header, so that it can still fail with a status.
	events, err := reader.Next(ctx, api.MaxItems, 0)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	connection := http.NewResponseController(w)
	for frames := opening; ; frames = nil {
		if !send(w, connection, appendFrames(frames, events, reader.Cursor())) {
			return nil
		}
		if events, err = reader.Next(ctx, api.MaxItems, heartbeatInterval); err != nil {
			h.logFailure(w, r, err)
			return nil
		}
		// A token that was revoked or narrowed meanwhile gets no more.
		if current, denied := h.authorize(r); ctx.Err() != nil || denied != nil || !slices.Equal(current.Prefixes, scope.Prefixes) {
			return nil //nolint:nilerr // A stream has no way to carry an error; the reconnection gets it.
		}
	}
}

// appendFrames writes a heartbeat if there are no events. It carries the cursor,
// so that a reader that has had no event yet still resumes in the right place.
func appendFrames(frames []byte, events []service.Event, cursor string) []byte {
	if len(events) == 0 {
		return fmt.Appendf(frames, ": heartbeat\nid: %s\n\n", cursor)
	}
	for _, event := range events {
		frames = append(append(frames, "id: "...), event.ID...)
		frames = append(append(frames, "\ndata: "...), event.JSON...)
		frames = append(frames, "\n\n"...)
	}
	return frames
}

func send(w http.ResponseWriter, connection *http.ResponseController, frames []byte) bool {
	if connection.SetWriteDeadline(time.Now().Add(stallLimit)) != nil {
		return false
	}
	_, err := w.Write(frames)
	return err == nil && connection.Flush() == nil
}
