package hosting

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func soakLength(t *testing.T) time.Duration {
	if os.Getenv("SOAK") == "" {
		t.Skip("skipped: set SOAK=10m to run it")
	}
	length, err := time.ParseDuration(os.Getenv("SOAK"))
	redistest.Must(t, err)
	return length
}

func TestSoak(t *testing.T) {
	length := soakLength(t)
	redistest.Each(t, singleAndCluster, func(t *testing.T, kind redistest.Kind) {
		d := redistest.Start(t, kind)
		p := serve(t, d.URL, "--event-max-count", "10000")
		ctx, cancel := context.WithTimeout(t.Context(), length)
		var churning sync.WaitGroup
		defer churning.Wait()
		defer cancel()
		for range 4 {
			churning.Go(func() {
				for ctx.Err() == nil && !t.Failed() {
					churn(t, p.Client)
				}
			})
		}

		// Each may grow by a quarter, and by this much for the noise of a small process.
		slack := map[string]float64{"go_goroutines": 20, "go_memstats_next_gc_bytes": 8 << 20, "go_memstats_sys_bytes": 16 << 20}
		samples := map[string][]float64{}
		for ; ctx.Err() == nil; time.Sleep(length / 60) {
			page := p.Get("/metrics").Want(http.StatusOK)
			for name := range slack {
				samples[name] = append(samples[name], page.WantMetric(name))
			}
		}
		churning.Wait()

		for name, values := range samples {
			quarter := len(values) / 4
			warm, last := median(values[quarter:2*quarter]), median(values[3*quarter:])
			t.Logf("%s: %.0f in the second quarter, %.0f in the last", name, warm, last)
			if last > warm*1.25+slack[name] {
				t.Errorf("%s grows", name)
			}
		}
		d.AwaitNoBookkeeping(t)
		if left := p.Get("/hashes").Want(http.StatusOK).Hashes; len(left) > 0 {
			t.Errorf("%d hashes are left", len(left))
		}
	})
}

// churn takes a new hash through its life, and drops an event stream.
func churn(t *testing.T, c apitest.Client) {
	hash, fields := apitest.HashPath(fmt.Sprint(rand.Uint64())), obj{}
	for i := range 1 + rand.IntN(50) {
		fields[fmt.Sprint("f", i)] = "a value of about thirty-two bytes"
	}
	ttl := obj{"ttl_ms": 1 + rand.IntN(2000)}
	send := func(request string, body any) {
		if reply, err := c.Try(request, body); err != nil {
			t.Error(err)
		} else if reply.Status >= http.StatusBadRequest && reply.Status != http.StatusNotFound {
			t.Errorf("%s: %s", request, reply.Raw)
		}
	}
	send("PATCH "+hash, obj{"fields": fields, "ttl_ms": 1 + rand.IntN(2000)})
	send("POST "+hash+"/fields/n/increment", ttl)
	send("POST "+hash+"/fields/f0/touch", ttl)
	send("GET "+hash, nil)
	switch rand.IntN(4) {
	case 0:
		send("DELETE "+hash, nil)
	case 1:
		send("PUT "+hash+"/ttl", ttl)
	case 2:
		impatient := c.With("Accept", "text/event-stream")
		impatient.HTTP = &http.Client{Transport: c.HTTP.Transport, Timeout: 20 * time.Millisecond}
		_, _ = impatient.Try("GET /events", nil) // A stream ends only by the timeout.
	}
}

func number(t *testing.T, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	redistest.Must(t, err)
	return value
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func TestSoakIdleCluster(t *testing.T) {
	length := min(soakLength(t), 20*time.Second)
	d := redistest.Start(t, redistest.Cluster)
	p := serve(t, d.URL)
	for i := range 1000 {
		p.Fill(fmt.Sprint("h", i), 1, obj{"ttl": 3600})
	}
	cpuSeconds := func() (sum float64) {
		for _, server := range d.Servers {
			sum += number(t, server.Info("used_cpu_sys")) + number(t, server.Info("used_cpu_user"))
		}
		return sum
	}
	before := cpuSeconds()
	time.Sleep(length)
	percent := 100 * (cpuSeconds() - before) / length.Seconds()
	t.Logf("three idle primaries together use %.1f%% of a core", percent)
	if percent > 3 {
		t.Error("that is more than 3%")
	}
}
