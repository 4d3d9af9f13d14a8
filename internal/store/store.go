// Package store keeps field deadlines in Redis. It names the keys, runs the Lua
// that holds every rule, and is the only package that uses a Redis client.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/hfexpire/hfexpire/internal/lualink"
	"github.com/hfexpire/hfexpire/internal/metrics"
)

// The ways in which Redis can fail a call. Any other error is a fault.
var (
	ErrUnavailable    = errors.New("the Redis server is unavailable")
	ErrOutcomeUnknown = errors.New("the write was sent to Redis and its reply was lost")
	ErrOutOfMemory    = errors.New("the Redis server is at its maxmemory limit")
	ErrDenied         = errors.New("the service's Redis user may not access this key")
)

// Config says which Redis to use and how.
type Config struct {
	// URL is a redis://, rediss:// or unix:// address. Dial replaces it for a
	// server inside this process.
	URL  string
	Dial func() (net.Conn, error)
	// CAFile, CertFile and KeyFile are PEM files for a rediss:// address.
	CAFile, CertFile, KeyFile string
	// Timeout bounds one round trip. Retries go on for half of it.
	Timeout time.Duration
	// AllowEviction accepts a server that may evict deadlines.
	AllowEviction bool

	Prefix  string
	Markers bool
	Events  bool
	// EventValues are the prefixes of hashes whose events carry the value.
	EventValues []string

	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// A Store is a connection to one Redis deployment. It is safe for concurrent use.
type Store struct {
	cfg    Config
	client redis.UniversalClient
	// cluster is the same client if the deployment is a cluster, and else nil.
	cluster *redis.ClusterClient
	server  serverInfo
	schema  schema
	library lualink.Library
	// operations has the scripts that run lists of operations.
	operations map[string]*script
	scripts    sync.Map // entry point → *script
	lanes      sync.Map // node address → *nodeLanes
	topology   atomic.Pointer[topology]
}

// A prefix goes into cluster key names and SCAN patterns as it is.
var validPrefix = regexp.MustCompile(`^[\w:.@#-]{1,64}$`)

// Open connects to Redis. It refuses a server that cannot keep the guarantees.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	if !validPrefix.MatchString(cfg.Prefix) {
		return nil, fmt.Errorf("the prefix %q must be 1 to 64 letters, digits or characters of _:.@#-", cfg.Prefix)
	}
	client, server, err := connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	s := &Store{cfg: cfg, client: client, server: server}
	s.cluster, _ = client.(*redis.ClusterClient)
	s.schema = schema{prefix: cfg.Prefix, clustered: s.cluster != nil}
	s.library = newLibrary(cfg, s.schema)
	s.operations = linkOperations(s.library)
	if err := s.checkServer(ctx); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return s, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// String describes the server, without credentials.
func (s *Store) String() string { return s.server.String() }

// Reserved reports whether a name belongs to the bookkeeping.
func (s *Store) Reserved(name string) bool { return strings.HasPrefix(name, s.cfg.Prefix) }

// Partitions is the number of partitions, which count from 0.
func (s *Store) Partitions() int {
	if s.cluster != nil {
		return clusterSlots
	}
	return 1
}
