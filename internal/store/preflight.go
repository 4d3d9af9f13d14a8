package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var errTooOld = errors.New("the server is too old: hfexpire needs Redis 6.2 or later, or Valkey")

// serverInfo is what a server says of itself in HELLO, which no ACL denies.
type serverInfo struct{ product, version, mode, role, address string }

func (i serverInfo) String() string {
	return fmt.Sprintf("%s %s (%s) at %s", i.product, i.version, i.mode, i.address)
}

func greet(ctx context.Context, client redis.UniversalClient, timeout time.Duration) (serverInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := client.Do(ctx, "HELLO", 2).Slice()
	if redis.HasErrorPrefix(err, "unknown command") {
		return serverInfo{}, errTooOld
	}
	if err != nil {
		return serverInfo{}, err
	}
	said := map[any]string{}
	for i := 0; i+1 < len(reply); i += 2 {
		said[reply[i]], _ = reply[i+1].(string)
	}
	server := serverInfo{product: said["server"], version: said["version"], mode: said["mode"], role: said["role"]}
	return server, server.check()
}

func (i serverInfo) check() error {
	var major, minor int
	if _, err := fmt.Sscanf(i.version, "%d.%d", &major, &minor); err != nil || major*100+minor < 602 {
		return fmt.Errorf("%w; this is version %s", errTooOld, i.version)
	}
	if i.mode == "sentinel" {
		return errors.New("it is a Sentinel: add ?master_name=NAME to the URL")
	}
	if i.mode == "standalone" && i.role != "master" {
		return errors.New("it is a replica: give the address of the primary")
	}
	return nil
}

// checkServer refuses a deployment that could lose a deadline or an event.
func (s *Store) checkServer(ctx context.Context) error {
	// Each node has an ACL and a policy of its own.
	nodes, err := s.shards(ctx)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", s, err)
	}
	for _, node := range nodes {
		if err := s.checkCommands(ctx, node); err != nil {
			return err
		}
		if s.cfg.AllowEviction || s.cfg.Dial != nil {
			continue
		}
		if err := s.checkEviction(ctx, node.primary); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) checkCommands(ctx context.Context, node shard) error {
	address := s.addressOf(node.primary)
	// Both by name: while Redis has a script cached, a call needs no EVAL.
	for _, err := range []error{node.primary.Eval(ctx, "return 1", nil).Err(), node.primary.EvalSha(ctx, "", nil).Err()} {
		if isRefusal(err) {
			return fmt.Errorf("the server at %s does not run scripts, which hfexpire needs (EVAL and EVALSHA): %w", address, err)
		}
	}
	refused, err := s.evalText(ctx, "rehearse", node.first)
	if err != nil {
		return fmt.Errorf("the server at %s cannot run hfexpire's script: %w", address, err)
	}
	if refused != "" {
		return fmt.Errorf("the server at %s refuses a command or key that hfexpire needs: %s", address, refused)
	}
	return nil
}

func (s *Store) checkEviction(ctx context.Context, node *redis.Client) error {
	info := node.InfoMap(ctx, "memory")
	if isRefusal(info.Err()) {
		s.cfg.Log.Warn("INFO is refused, so the eviction policy is unchecked: it must not be allkeys-*", "error", info.Err())
		return nil
	}
	if info.Err() != nil {
		return fmt.Errorf("reading the eviction policy: %w", info.Err())
	}
	policy := info.Item("Memory", "maxmemory_policy")
	if strings.HasPrefix(policy, "allkeys-") && info.Item("Memory", "maxmemory") != "0" {
		return fmt.Errorf("the server at %s has maxmemory-policy %s and a memory limit, so it can evict a deadline and keep its field forever: "+
			"use noeviction or a volatile-* policy, or accept the risk with --allow-eviction", s.addressOf(node), policy)
	}
	return nil
}

// addressOf names a node for the operator. A Sentinel's client does not know its own.
func (s *Store) addressOf(node *redis.Client) string {
	if s.cluster == nil {
		return s.server.address
	}
	return node.Options().Addr
}

// isRefusal reports whether Redis was reached and will not run the command,
// because of an ACL or because the command is disabled.
func isRefusal(err error) bool {
	return redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") ||
		redis.HasErrorPrefix(err, "unknown subcommand") || redis.HasErrorPrefix(err, "Unsupported")
}
