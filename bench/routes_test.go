//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

// A shape is the size of a hash in which every field has a TTL.
type shape struct {
	fields     int
	valueBytes int
	valueName  string
}

func (s shape) String() string { return english.Sprintf("%d × %s", s.fields, s.valueName) }

// TestRoutes times one request after another on every route, to show how its
// cost grows with the hash and the value.
func TestRoutes(t *testing.T) {
	shapes := []shape{
		{10, 32, "32 B"}, {10, 4 << 10, "4 KB"}, {10, 1 << 20, "1 MB"},
		{scaled(10_000), 32, "32 B"}, {scaled(10_000), 4 << 10, "4 KB"},
	}
	// Last, since the reaper is busy for a while after its deletion.
	withHuge := append(slices.Clone(shapes), shape{scaled(1_000_000), 32, "32 B"})
	t.Run("server", func(t *testing.T) { timeRoutes(t, "one server of the system Redis", redistest.System, withHuge) })
	t.Run("cluster", func(t *testing.T) { timeRoutes(t, "a cluster", redistest.Cluster, withHuge) })
	t.Run("embedded", func(t *testing.T) { timeRoutes(t, "the embedded store", redistest.Embedded, shapes) })
}

func timeRoutes(t *testing.T, store string, kind redistest.Kind, shapes []shape) {
	s := startService(t, kind)
	streamed := make(chan struct{}, 1)
	s.streams(1)(t, func(hash string) {
		if hash == fixtureHash {
			streamed <- struct{}{}
		}
	})
	var names []string
	times, columns := map[string][]float64{}, []string{"Route"}
	for _, shape := range shapes {
		columns = append(columns, shape.String())
		f := fixture{t: t, service: s, shape: shape, value: strings.Repeat("v", shape.valueBytes), streamed: streamed}
		f.fill()
		for _, r := range f.routes() {
			if times[r.name] == nil {
				names = append(names, r.name)
			}
			times[r.name] = append(times[r.name], r.medianTime(t, s))
		}
	}
	requireEveryRoute(t, names)

	printHeader("Routes on "+store+": median time by fields × value, and ratio to the first column", columns...)
	for _, name := range names {
		cells := []string{"`" + name + "`"}
		for _, took := range times[name] {
			cells = append(cells, fmt.Sprintf("%s (%.1f)", inMS.format(took), took/times[name][0]))
		}
		printRow(cells...)
	}
}

// A route is one timed call.
type route struct {
	name string
	call call
	// before sets the scene, untimed. after is waited for, and timed.
	before, after func()
}

// medianTime takes fewer samples of what is slow to do or to set up: of the
// deletion of a million fields, only one.
func (r route) medianTime(t *testing.T, s service) float64 {
	const samplesPerRound, timePerRound = 11, 50 * time.Millisecond
	var samples []float64
	for end := time.Now().Add(time.Duration(*rounds) * timePerRound); len(samples) < *rounds*samplesPerRound && time.Now().Before(end); {
		if r.before != nil {
			r.before()
		}
		began := time.Now()
		reply, err := r.call.send(s.Client)
		redistest.Must(t, err)
		if r.after != nil {
			r.after()
		}
		samples = append(samples, milliseconds(time.Since(began)))
		redistest.Must(t, r.call.check(reply))
	}
	return quantile(samples, 0.5)
}

func requireEveryRoute(t *testing.T, timed []string) {
	for path, item := range apitest.Document().Paths.Map() {
		for method := range item.Operations() {
			if !slices.Contains(timed, method+" "+path) {
				t.Errorf("%s %s is not timed", method, path)
			}
		}
	}
}
