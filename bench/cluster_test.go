//go:build bench

package bench

import (
	"testing"

	"github.com/hfexpire/hfexpire/internal/redistest"
)

// TestCluster compares hfexpire on three primaries with itself on one server.
// They share this machine's cores, so it shows what a cluster costs, not how it scales.
func TestCluster(t *testing.T) {
	const (
		cluster, single = "cluster", "one server"
		removal, stream = "cluster removal", "cluster stream"
	)
	rates := func(kind redistest.Kind) func(*testing.T) figures {
		return func(t *testing.T) figures {
			server := startService(t, kind).Client
			return figures{
				manySets:  requestRate(t, server, manyConnections, forEachField(ourSet)),
				manyGets:  requestRate(t, server, manyConnections, forEachField(ourGet)),
				batchSets: batchRate(t, server),
			}
		}
	}
	contest(t,
		contender{cluster, rates(redistest.Cluster)},
		contender{single, rates(redistest.System)},
		contender{removal, func(t *testing.T) figures { return removalLateness(t, redistest.Cluster) }},
		contender{stream, func(t *testing.T) figures { return streamLateness(t, redistest.Cluster, scaled(busyHashes), 1) }},
	).print("A cluster of three primaries, of the system Redis",
		row{manyGets, manyGets, perSecond, cluster, single, ""},
		row{manySets, manySets, perSecond, cluster, single, ""},
		row{batchSets, batchSets, perSecond, cluster, single, ""},
		row{"Deadline to removal, p50", lateP50, inMS, removal, "", ""},
		row{"Deadline to removal, p99", lateP99, inMS, removal, "", "none early"},
		row{"Deadline to SSE, p50", lateP50, inMS, stream, "", ""},
		row{"Deadline to SSE, p99", lateP99, inMS, stream, "", ""},
	)
}
