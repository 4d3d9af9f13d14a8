package events

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/hfexpire/hfexpire/api"
	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

// A stream is one connection that reads Server-Sent Events.
type stream struct {
	client apitest.Client
	header http.Header
	body   io.ReadCloser
	lines  *bufio.Reader
	// lastID is that of the last whole frame.
	lastID string
}

// dial is safe on any goroutine. The caller closes the body.
func dial(c apitest.Client, query string) (*stream, error) {
	request, err := http.NewRequest(http.MethodGet, c.URL+"/events?"+query, nil)
	if err != nil {
		return nil, err
	}
	request.Header = c.With("Accept", "text/event-stream").Header
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("the stream was refused with %s", response.Status)
	}
	return &stream{client: c, header: response.Header, body: response.Body, lines: bufio.NewReader(response.Body)}, nil
}

// open returns a stream that has had its first heartbeat, and ends with the test.
func open(c apitest.Client, query string) *stream {
	c.T.Helper()
	s, err := dial(c, query)
	redistest.Must(c.T, err)
	c.T.Cleanup(s.close)
	s.wantHeartbeat()
	return s
}

func (s *stream) close() { _ = s.body.Close() }

// frame returns the fields of the next frame by name.
func (s *stream) frame() (map[string]string, error) {
	for fields := map[string]string{}; ; {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return nil, err
		}
		if line == "\n" {
			s.lastID = fields["id"]
			return fields, nil
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		fields[name] = value
	}
}

// next skips heartbeats.
func (s *stream) next() (event api.Event, err error) {
	for {
		frame, err := s.frame()
		if err != nil {
			return event, err
		}
		if frame["event"] == "" {
			return event, json.Unmarshal([]byte(frame["data"]), &event)
		}
	}
}

func (s *stream) take(count int) (events []api.Event) {
	s.client.T.Helper()
	for range count {
		event, err := s.next()
		if err != nil || event.ID != s.lastID {
			s.client.T.Fatalf("event %d of %d has the id %q in a frame with %q: %v", len(events)+1, count, event.ID, s.lastID, err)
		}
		events = append(events, event)
	}
	return events
}

func (s *stream) wantHeartbeat() {
	s.client.T.Helper()
	if frame, err := s.frame(); frame["event"] != "heartbeat" || frame["id"] == "" {
		s.client.T.Fatalf("want a heartbeat with an id, got %q, %v", frame, err)
	}
}

// wantEnd fails the test unless the server ends the stream with no further event.
func (s *stream) wantEnd() {
	s.client.T.Helper()
	if event, err := s.next(); err != io.EOF { //nolint:errorlint // An unexpected EOF is not a clean end.
		s.client.T.Fatalf("want the end of the stream, got %s, %v", nameOf(event), err)
	}
}

// resume opens a stream on a replica where this one has got to.
func (s *stream) resume(c apitest.Client, query string) *stream {
	c.T.Helper()
	s.close()
	return open(c.With("Last-Event-ID", s.lastID), query)
}
