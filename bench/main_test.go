//go:build bench

// Package bench measures the real program beside its peers, on loopback. Each
// test is a section that prints Markdown; make bench runs them all.
package bench

import (
	"flag"
	"os"
	"testing"
)

var (
	rounds = flag.Int("rounds", 3, "how often each contender runs")
	shrink = flag.Int("shrink", 1, "divide the amounts of data by this, to try a section out")
)

func TestMain(m *testing.M) {
	// A missing peer fails the run; a test would be skipped.
	if err := os.Setenv("REQUIRE_ALL", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func scaled(amount int) int { return max(1, amount / *shrink) }
