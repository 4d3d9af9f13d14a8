package embedded

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// writesPerDatabase is when miniredis is replaced by a fresh copy. It keeps a
// counter for every key that ever existed, and has no way to drop them.
const writesPerDatabase = 200_000

// A database is one miniredis. It is not safe for concurrent use.
type database struct {
	redis *miniredis.Miniredis
	// deadlines holds the last PEXPIREAT of each key. TTLs in miniredis stand
	// still, so they serve only to tell whether that deadline still applies.
	deadlines map[string]int64
	soonest   int64

	writes, writesSaved, appends int
	// unsaved says that the last attempt to save failed.
	unsaved bool
}

func newDatabase(saved *snapshot) (*database, error) {
	d := &database{redis: miniredis.NewMiniRedis(), deadlines: map[string]int64{}}
	// Dial is the only way to start miniredis without a port.
	conn, err := d.redis.Dial()
	if err != nil {
		return nil, err
	}
	if err := conn.Close(); err != nil {
		return nil, err
	}
	d.redis.Server().SetPreHook(d.intercept)
	return d, d.restore(saved)
}

func (d *database) execute(args []string) []byte {
	if now := time.Now().UnixMilli(); now > d.soonest {
		d.expireKeys(now)
	}
	return d.dispatch(nil, args...)
}

// dispatch runs a command in a connection's state, or in a new one for nil.
func (d *database) dispatch(state any, args ...string) []byte {
	var reply bytes.Buffer
	peer := server.NewPeer(bufio.NewWriter(&reply))
	peer.Ctx = state
	d.redis.Server().Dispatch(peer, args)
	peer.Flush()
	return reply.Bytes()
}

func (d *database) expireKeys(now int64) {
	d.soonest = math.MaxInt64
	for key, deadline := range d.deadlines {
		if now <= deadline {
			d.soonest = min(d.soonest, deadline)
			continue
		}
		if d.redis.TTL(key) > 0 {
			d.redis.Del(key)
			d.writes++
		}
		delete(d.deadlines, key)
	}
}

// intercept sees every command, also those of scripts, and reports whether it
// has answered it.
func (d *database) intercept(peer *server.Peer, command string, args ...string) bool {
	switch command {
	case "PTTL":
		deadline, ok := d.deadlines[args[0]]
		// No key and no TTL are both negative.
		if ok = ok && !bytes.HasPrefix(d.dispatch(peer.Ctx, "TTL", args[0]), []byte(":-")); ok {
			peer.WriteInt(int(max(0, deadline-time.Now().UnixMilli())))
		}
		return ok
	case "SET":
		// A write starts with a SET that changes nothing, to learn whether it may.
		if d.unsaved {
			peer.WriteError("MISCONF the embedded store cannot save")
		}
		return d.unsaved
	case "PEXPIREAT":
		deadline, _ := strconv.ParseInt(args[1], 10, 64)
		d.deadlines[args[0]], d.soonest = deadline, min(d.soonest, deadline)
	case "XADD":
		d.appends++
	}
	if !readOnly[command] {
		d.writes++
	}
	return false
}

// readOnly lists commands that change nothing; any other leads to a save.
var readOnly = map[string]bool{
	"EVAL": true, "EVALSHA": true, "HELLO": true, "PING": true, "TIME": true, "SCAN": true,
	"TYPE": true, "EXISTS": true, "TTL": true,
	"HGET": true, "HMGET": true, "HEXISTS": true, "HLEN": true, "HKEYS": true, "HSCAN": true,
	"ZSCORE": true, "ZMSCORE": true, "ZRANK": true, "ZCARD": true, "ZCOUNT": true, "ZRANGE": true,
	"XLEN": true, "XRANGE": true, "XREVRANGE": true, "XREAD": true,
}

// snapshot copies everything. The accessors fail only for a missing key or
// another type, and it has just checked both.
func (d *database) snapshot() *snapshot {
	s := &snapshot{}
	for _, name := range d.redis.Keys() {
		key := savedKey{Name: name}
		if d.redis.TTL(name) > 0 {
			key.Deadline = d.deadlines[name]
		}
		switch d.redis.Type(name) {
		case "hash":
			fields, _ := d.redis.HKeys(name)
			for _, field := range fields {
				key.Fields = append(key.Fields, field, d.redis.HGet(name, field))
			}
		case "zset":
			members, _ := d.redis.SortedSet(name)
			key.Scores = maps.Clone(members)
		case "stream":
			entries, _ := d.redis.Stream(name)
			for _, entry := range entries {
				key.Entries = append(key.Entries, savedEntry(entry))
			}
		}
		s.Keys = append(s.Keys, key)
	}
	return s
}

func (d *database) restore(s *snapshot) error {
	for _, key := range s.Keys {
		if len(key.Fields) > 0 {
			d.redis.HSet(key.Name, key.Fields...)
		}
		for member, score := range key.Scores {
			if _, err := d.redis.ZAdd(key.Name, score, member); err != nil {
				return fmt.Errorf("restoring a sorted set: %w", err)
			}
		}
		for _, entry := range key.Entries {
			if _, err := d.redis.XAdd(key.Name, entry.ID, entry.Values); err != nil {
				return fmt.Errorf("restoring a stream: %w", err)
			}
		}
		if key.Deadline != 0 {
			d.deadlines[key.Name] = key.Deadline
			d.redis.SetTTL(key.Name, time.Hour) // any length: it only says that there is one
		}
	}
	return nil
}
