// Package differential_test sends the same random sequences to hfexpire and, as
// native commands, to Redis 8.8, and requires the same outcomes. For a longer run, on
// new sequences:
//
//	go test ./test/differential -timeout=1h -rapid.checks=2000 -rapid.seed=0
package differential_test

import (
	"flag"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.steps": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// Few names, so that operations meet.
var (
	hashes = []string{"h", "a@b}"}
	fields = []string{"f", "g", "b@\xff"}
)

// Deadlines are absolute, so that both sides get the same, and either long
// past or far ahead, so that both see them alike.
var base = time.Now().Add(24 * time.Hour).Truncate(time.Second).UnixMilli()

// Parallel tests cannot share a generator: rapid writes its name on first use
// and reads it with no lock.

func anyHash() *rapid.Generator[string]      { return rapid.SampledFrom(hashes) }
func anyField() *rapid.Generator[string]     { return rapid.SampledFrom(fields) }
func someFields() *rapid.Generator[[]string] { return rapid.SliceOfN(anyField(), 1, 3) }

func anyValue() *rapid.Generator[string] {
	return rapid.SampledFrom([]string{"", "x", "0", "7", "-3", "2.5", "\x00\xfe"})
}

func anyDeadline() *rapid.Generator[int64] {
	return rapid.SampledFrom([]int64{1000, base, base + 1, base + 499, base + 5000})
}

// awaitLapse outlasts a TTL of one millisecond.
func awaitLapse() { time.Sleep(3 * time.Millisecond) }
