package redistest

import (
	"net"
	"slices"
	"testing"
)

// Owner returns the primary that serves a key, once all nodes agree on it.
func (d *Deployment) Owner(t testing.TB, key string) (owner *Server) {
	t.Helper()
	slot := d.slotOf(t, key)
	Await(t, "the nodes to agree on a slot", func() bool {
		var ids []string
		for _, server := range d.Servers {
			for _, slots := range server.Client.ClusterSlots(t.Context()).Val() { //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS.
				if slots.Start <= slot && slot <= slots.End {
					ids = append(ids, slots.Nodes[0].ID)
				}
			}
		}
		if len(ids) < len(d.Servers) || len(slices.Compact(ids)) > 1 {
			return false
		}
		owner = d.Servers[slices.IndexFunc(d.Servers, func(s *Server) bool { return s.nodeID() == ids[0] })]
		return true
	})
	return owner
}

func (d *Deployment) slotOf(t testing.TB, key string) int {
	slot, err := d.Servers[0].Client.ClusterKeySlot(t.Context(), key).Result()
	Must(t, err)
	return int(slot)
}

func (s *Server) nodeID() string { return s.Client.ClusterMyID(s.t.Context()).Val() }

// A Move takes a slot to another primary key by key, as redis-cli --cluster reshard does.
type Move struct {
	t        testing.TB
	slot     int
	from, to *Server
}

// BeginMove starts to move the slot of a key.
func (d *Deployment) BeginMove(t testing.TB, key string, to *Server) Move {
	m := Move{t: t, slot: d.slotOf(t, key), from: d.Owner(t, key), to: to}
	m.setSlot(m.to, "IMPORTING", m.from)
	m.setSlot(m.from, "MIGRATING", m.to)
	return m
}

// Step moves one key, and reports whether there was one.
func (m Move) Step() bool {
	keys, err := m.from.Client.ClusterGetKeysInSlot(m.t.Context(), m.slot, 1).Result()
	Must(m.t, err)
	if len(keys) == 0 {
		return false
	}
	host, port, _ := net.SplitHostPort(m.to.Addr)
	Must(m.t, m.from.Client.Do(m.t.Context(), "MIGRATE", host, port, keys[0], 0, patience.Milliseconds()).Err())
	return true
}

// Finish moves the remaining keys and hands the slot over.
func (m Move) Finish() {
	for m.Step() {
		continue
	}
	m.setSlot(m.to, "NODE", m.to)
	m.setSlot(m.from, "NODE", m.to)
}

func (m Move) setSlot(on *Server, state string, node *Server) {
	Must(m.t, on.Client.Do(m.t.Context(), "CLUSTER", "SETSLOT", m.slot, state, node.nodeID()).Err())
}
