// Package maintenance tests repair and migrate as an operator runs them.
package maintenance

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

type findings map[string]int

var findingLine = regexp.MustCompile(`(?m)^(\w+): (\d+)$`)

// try runs the real program. The error holds what it logged.
func try(t *testing.T, url string, args ...string) (findings, error) {
	var stderr strings.Builder
	command := redistest.Command(apitest.Binary(t), append(args, "--redis", url, "--redis-timeout", "30s")...)
	command.Env, command.Stderr = []string{}, &stderr
	stdout, err := command.Output()
	found := findings{}
	for _, line := range findingLine.FindAllStringSubmatch(string(stdout), -1) {
		found[line[1]], _ = strconv.Atoi(line[2])
	}
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &stderr)
	}
	return found, err
}

func run(t *testing.T, d *redistest.Deployment, args ...string) findings {
	t.Helper()
	found, err := try(t, d.URL, args...)
	redistest.Must(t, err)
	return found
}

func (f findings) want(t *testing.T, want findings) {
	t.Helper()
	if !maps.Equal(f, want) {
		t.Fatalf("found %v, want %v", f, want)
	}
}

func wantFailure(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("want a failure with %q, got %v", phrase, err)
	}
}

// dryRun fails the test if any key changes.
func dryRun(t *testing.T, d *redistest.Deployment, args ...string) findings {
	t.Helper()
	before := digest(t, d)
	found := run(t, d, append(args, "--dry-run")...)
	if digest(t, d) != before {
		t.Fatal("a dry run has changed the data")
	}
	return found
}

// digest changes with any of the data.
func digest(t *testing.T, d *redistest.Deployment) (all string) {
	for _, server := range d.Servers {
		one, err := server.Client.Do(t.Context(), "DEBUG", "DIGEST").Text()
		redistest.Must(t, err)
		all += one
	}
	return all
}

// start starts a deployment, and a replica that has no reaper until Release.
// The cluster runs Redis 8.8, which can be migrated to.
func start(t *testing.T, kind redistest.Kind) (*redistest.Deployment, *apitest.Replica) {
	var config []string
	if kind != redistest.Redis62 {
		config = append(config, "enable-debug-command yes")
	}
	var d *redistest.Deployment
	if kind == redistest.Cluster {
		d = redistest.StartCluster(t, redistest.Redis88, 0, config...)
	} else {
		d = redistest.Start(t, kind, config...)
	}
	return d, apitest.Attach(t, d, apitest.Held)
}

var inAnHour = apitest.Obj{"ttl": 3600}

// prefixOf is what the bookkeeping in a hash's partition starts with. The hash
// must have deadlines.
func prefixOf(t *testing.T, d *redistest.Deployment, hash string) string {
	t.Helper()
	keys, err := d.Keys(t.Context())
	redistest.Must(t, err)
	deadlines := regexp.MustCompile(`^(_hfexpire(?:\{\w+\})?)_` + regexp.QuoteMeta(hash) + `$`)
	for _, key := range keys {
		if match := deadlines.FindStringSubmatch(key); match != nil {
			return match[1]
		}
	}
	t.Fatalf("%s has no deadlines", hash)
	return ""
}

// do sends a command past the service.
func do(t *testing.T, d *redistest.Deployment, command ...any) any {
	t.Helper()
	reply, err := d.Client.Do(t.Context(), command...).Result()
	if !errors.Is(err, redis.Nil) {
		redistest.Must(t, err)
	}
	return reply
}

// makeDue moves deadlines into the past, so that no test has to race a clock.
func makeDue(t *testing.T, d *redistest.Deployment, hash string, count int) {
	prefix, past := prefixOf(t, d, hash), time.Now().Add(-time.Minute).UnixMilli()
	command := []any{"ZADD", prefix + "_" + hash}
	for i := range count {
		command = append(command, past, fmt.Sprint("f", i))
	}
	do(t, d, command...)
	do(t, d, "ZADD", prefix+"Index", past, hash)
}

// whileWriting renews fields f0 to f99 of a hash during work, and returns the
// deadline that each was given last.
func whileWriting(t *testing.T, r *apitest.Replica, hash string, work func()) map[string]int64 {
	deadlines, done := map[string]int64{}, make(chan struct{})
	var writer sync.WaitGroup
	defer writer.Wait()
	defer close(done)
	writer.Go(func() {
		for i := 0; ; i++ {
			field := fmt.Sprint("f", i%100)
			reply, err := r.Try("PUT "+apitest.FieldPath(hash, field), apitest.Obj{"value": "v", "ttl": 3600 + i%7})
			if err != nil || reply.Status/100 != 2 {
				t.Errorf("a write failed: %v, %v", reply, err)
				return
			}
			deadlines[field] = apitest.UnixMS(reply.Deadline)
			select {
			case <-done:
				return
			default:
			}
		}
	})
	work()
	return deadlines
}
