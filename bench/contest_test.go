//go:build bench

package bench

import (
	"math"
	"slices"
	"testing"
	"time"
)

const (
	hfexpire = "hfexpire"
	redis88  = "Redis 8.8"
	valkey91 = "Valkey 9.1"
)

// figures are what one run measured, by name.
type figures map[string]float64

// A contender starts its own servers for each run, so that none of them takes
// time from the next.
type contender struct {
	name string
	run  func(t *testing.T) figures
}

// results hold each contender's figures, round by round.
type results map[string][]figures

// contest lets the contenders take turns, so that a change in the machine's
// speed meets all of them.
func contest(t *testing.T, contenders ...contender) results {
	all := results{}
	for range *rounds {
		for _, c := range contenders {
			if !t.Run(c.name, func(t *testing.T) { all[c.name] = append(all[c.name], c.run(t)) }) {
				t.FailNow()
			}
		}
	}
	return all
}

func (r results) median(contender, figure string) float64 {
	var values []float64
	for _, round := range r[contender] {
		values = append(values, round[figure])
	}
	return quantile(values, 0.5)
}

// ratio is the median of each round's ratio.
func (r results) ratio(above, below, figure string) float64 {
	var ratios []float64
	for i := range min(len(r[above]), len(r[below])) {
		ratios = append(ratios, r[above][i][figure]/r[below][i][figure])
	}
	return quantile(ratios, 0.5)
}

// quantile goes by nearest rank. With no values, as for a contender that -run
// leaves out, it is NaN.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[int(math.Ceil(q*float64(len(values))))-1]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
