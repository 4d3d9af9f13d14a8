package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Ping fails unless every primary answers.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	defer cancel()
	nodes, err := s.primaries(ctx)
	if err != nil {
		return s.failure(err, false)
	}
	failures := make([]error, len(nodes))
	var pings sync.WaitGroup
	for i, node := range nodes {
		pings.Go(func() { failures[i] = node.Ping(ctx).Err() })
	}
	pings.Wait()
	return s.failure(errors.Join(failures...), false)
}

// A shard is a primary and the first of its partitions.
type shard struct {
	primary *redis.Client
	first   Partition
}

// A topology is kept for a moment, since making one walks all slots and a scan
// asks at every step.
type topology struct {
	shards []shard
	made   time.Time
}

const topologyLifetime = 100 * time.Millisecond

// shards lists the shards in the order of their first slots. It goes by the
// client's slot map: ForEachMaster would ask a node, maybe a frozen one.
func (s *Store) shards(ctx context.Context) ([]shard, error) {
	if known := s.topology.Load(); known != nil && time.Since(known.made) < topologyLifetime {
		return known.shards, nil
	}
	var shards []shard
	seen := map[*redis.Client]bool{}
	for p := range Partition(s.Partitions()) {
		node, err := s.primaryOf(ctx, p)
		if err != nil {
			return nil, err
		}
		if !seen[node] {
			seen[node] = true
			shards = append(shards, shard{node, p})
		}
	}
	s.topology.Store(&topology{shards, time.Now()})
	return shards, nil
}

func (s *Store) primaries(ctx context.Context) ([]*redis.Client, error) {
	shards, err := s.shards(ctx)
	nodes := make([]*redis.Client, len(shards))
	for i, shard := range shards {
		nodes[i] = shard.primary
	}
	return nodes, err
}

func (s *Store) primaryOf(ctx context.Context, p Partition) (*redis.Client, error) {
	if s.cluster == nil {
		return s.client.(*redis.Client), nil
	}
	return s.cluster.MasterForKey(ctx, s.schema.tag(p))
}
