//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/internal/redistest"
)

const (
	fieldsPerHash = 100
	// Redis expires keys in slices of a quarter of a second, divided by hz.
	defaultHz = "10"

	removalTime   = "removal"
	readP99       = "reads"
	redisMemory   = "Redis's memory"
	serviceMemory = "the service's memory"
)

// TestRemoval has a million fields fall due at once, and measures the memory
// that they take until then.
func TestRemoval(t *testing.T) {
	const noMarkers, shortSlices = "hfexpire without markers", "hfexpire with hz 50"
	hashes := scaled(10_000)
	ours := func(hz string, flags ...string) func(*testing.T) figures {
		return func(t *testing.T) figures {
			s := startService(t, redistest.Redis88, flags...)
			redistest.Must(t, s.redis.Client.ConfigSet(t.Context(), "hz", hz).Err())
			deadline, bytesEach := loadAhead(t, s, s.redis.Servers[0], hashes)
			resident := s.Get("/metrics").Want(http.StatusOK).WantMetric("process_resident_memory_bytes")
			const logKeys = 2
			took, p99 := watchRemoval(t, s, s.redis.Servers[0], deadline, logKeys)
			s.redis.AwaitNoBookkeeping(t)
			if events, err := s.redis.Client.HGet(t.Context(), "_hfexpireEventsState", "events").Int(); events != hashes*fieldsPerHash {
				t.Fatalf("the log holds %d events (%v)", events, err)
			}
			return figures{removalTime: took, readP99: p99, redisMemory: bytesEach, serviceMemory: resident / 1e6}
		}
	}
	theirs := func(kind redistest.Kind) func(*testing.T) figures {
		return func(t *testing.T) figures {
			n := native{redistest.Start(t, kind)}
			deadline, bytesEach := loadAhead(t, n, n.redis.Servers[0], hashes)
			took, p99 := watchRemoval(t, n, n.redis.Servers[0], deadline, 0)
			return figures{removalTime: took, readP99: p99, redisMemory: bytesEach}
		}
	}
	contest(t,
		contender{hfexpire, ours(defaultHz)}, contender{redis88, theirs(redistest.Redis88)},
		contender{noMarkers, ours(defaultHz, "--markers=false")}, contender{valkey91, theirs(redistest.Valkey91)},
		contender{shortSlices, ours("50")},
	).print(english.Sprintf("%d fields in %d hashes, due at once, on Redis 8.8", hashes*fieldsPerHash, hashes),
		row{"Removal, with events recorded and markers gone", removalTime, inMS, hfexpire, redis88, "3"},
		row{"Removal with Redis's hz at 50", removalTime, inMS, shortSlices, redis88, ""},
		row{"Removal with --markers=false", removalTime, inMS, noMarkers, valkey91, "above 1"},
		row{"Reads of another hash meanwhile, p99", readP99, inMS, hfexpire, redis88, "under 20 ms"},
		row{"The same with Redis's hz at 50", readP99, inMS, shortSlices, "", "under 20 ms"},
		row{"The same with --markers=false", readP99, inMS, noMarkers, valkey91, "under 20 ms"},
		row{"Redis's memory for a field of 32 bytes", redisMemory, inBytes, hfexpire, redis88, "at most 160 B"},
		row{"The same with --markers=false", redisMemory, inBytes, noMarkers, valkey91, "at most 80 B"},
		row{"The service's resident memory, with all pending", serviceMemory, inMB, hfexpire, "", "under 64 MB"},
	)
}

// loadAhead fills the hashes with a deadline that comes shortly after it has
// finished, going by a trial. It also returns the memory that a field takes.
func loadAhead(t *testing.T, s subject, server *redistest.Server, hashes int) (deadline time.Time, bytesEach float64) {
	const trialShare, margin = 20, 300 * time.Millisecond
	lead := fillHashes(t, s, hashes/trialShare, fieldsPerHash, muchLater())*trialShare*3/2 + 2*margin
	for range 3 {
		redistest.Must(t, server.Client.FlushAll(t.Context()).Err())
		empty := number(t, server.Info("used_memory"))
		deadline = time.Now().Add(lead).Truncate(time.Millisecond)
		if fillHashes(t, s, hashes, fieldsPerHash, deadline); time.Until(deadline) > margin {
			return deadline, (number(t, server.Info("used_memory")) - empty) / float64(hashes*fieldsPerHash)
		}
		lead *= 2
	}
	t.Fatal("the machine is too busy to load the fields before their deadline")
	return deadline, 0
}

// watchRemoval returns the milliseconds from the deadline until the hashes are
// gone, and the p99 of reads meanwhile. Each read starts on time whether or not
// the one before has ended, so that a stall counts for all that it holds up.
func watchRemoval(t *testing.T, s subject, server *redistest.Server, deadline time.Time, lastingKeys int64) (took, p99 float64) {
	const bystander, interval = "bystander", 5 * time.Millisecond
	// With no TTL, the bystander has no bookkeeping to tell from the rest.
	redistest.Must(t, server.Client.HSet(t.Context(), bystander, "f", smallValue).Err())
	time.Sleep(time.Until(deadline))

	var (
		reads     sync.WaitGroup
		mu        sync.Mutex
		latencies []float64
	)
	ticker, removed := time.NewTicker(interval), make(chan struct{})
	reads.Go(func() {
		for {
			reads.Go(func() {
				began := time.Now()
				if err := s.read(bystander, "f", smallValue); err != nil {
					t.Error(err)
				}
				latency := milliseconds(time.Since(began))
				mu.Lock()
				defer mu.Unlock()
				latencies = append(latencies, latency)
			})
			select {
			case <-ticker.C:
			case <-removed:
				return
			}
		}
	})
	keys, err := server.Client.DBSize(t.Context()).Result()
	for err == nil && keys > 1+lastingKeys {
		time.Sleep(interval)
		if keys, err = server.Client.DBSize(t.Context()).Result(); time.Since(deadline) > 2*time.Minute {
			err = fmt.Errorf("%d keys are still there", keys)
		}
	}
	took = milliseconds(time.Since(deadline))
	close(removed)
	reads.Wait()
	redistest.Must(t, err)
	return took, quantile(latencies, 0.99)
}

func number(t *testing.T, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	redistest.Must(t, err)
	return value
}
