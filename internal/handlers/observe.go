package handlers

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
)

const requestIDHeader = "X-Request-Id"

// observe gives each request an id, counts it, and survives a panic.
func (h *handlers) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		w.Header()[requestIDHeader] = []string{requestID(r)}
		recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		defer func() {
			if cause := recover(); cause != nil {
				h.writeError(recorder, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
			took := time.Since(began)
			h.cfg.Metrics.Requests.WithLabelValues(methodLabel(r), routeLabel(r), strconv.Itoa(recorder.status)).Observe(took.Seconds())
			if h.cfg.Log.Enabled(r.Context(), slog.LevelDebug) {
				h.logFor(w, r).Debug("request", "status", recorder.status, "took", took)
			}
		}()
		next.ServeHTTP(recorder, r)
	})
}

// requestID keeps the caller's id, so that one can be followed through systems.
func requestID(r *http.Request) string {
	if ids := r.Header[requestIDHeader]; len(ids) > 0 && ids[0] != "" && len(ids[0]) <= 128 &&
		!strings.ContainsFunc(ids[0], func(c rune) bool { return c <= ' ' || c > '~' }) {
		return ids[0]
	}
	return strconv.FormatUint(rand.Uint64(), 36) //nolint:gosec // An id is no secret.
}

// logFor names the route, never the URL: names and if_value can be secrets.
func (h *handlers) logFor(w http.ResponseWriter, r *http.Request) *slog.Logger {
	return h.cfg.Log.With("request_id", w.Header().Get(requestIDHeader), "method", methodLabel(r), "route", routeLabel(r))
}

func methodLabel(r *http.Request) string {
	if slices.Contains(methods, r.Method) || r.Method == http.MethodOptions {
		return r.Method
	}
	return "other"
}

func routeLabel(r *http.Request) string {
	// The router is flat, so the one pattern is the whole route.
	if patterns := chi.RouteContext(r.Context()).RoutePatterns; len(patterns) > 0 {
		return patterns[0]
	}
	return "none"
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
