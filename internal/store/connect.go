package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Hosted servers close idle connections after a minute or more, and over TLS
// go-redis notices that only when a command fails.
const maxIdleTime = 30 * time.Second

// go-redis would print every failed dial. The store returns those errors itself.
func init() { logging.Disable() }

// connect returns a client of the kind that the deployment needs.
func connect(ctx context.Context, cfg Config) (redis.UniversalClient, serverInfo, error) {
	address, err := parseAddress(cfg)
	if err != nil {
		return nil, serverInfo{}, err
	}
	clustered := address.Query().Has("addr") && !usesSentinel(address)
	for {
		client, err := newClient(cfg, address, clustered)
		if err != nil {
			return nil, serverInfo{}, fmt.Errorf("the Redis URL: %w", err)
		}
		server, err := greet(ctx, client, cfg.Timeout)
		if err != nil {
			return nil, server, errors.Join(fmt.Errorf("cannot use Redis at %s: %w", address.Host+socketPath(address), err), client.Close())
		}
		if server.mode != "cluster" || clustered {
			server.address = address.Host + socketPath(address)
			return client, server, nil
		}
		_ = client.Close() // It has only said HELLO.
		clustered = true
	}
}

// parseAddress never quotes the URL, which may hold a password.
func parseAddress(cfg Config) (*url.URL, error) {
	if cfg.Dial != nil {
		return &url.URL{Scheme: "redis", Host: "embedded"}, nil
	}
	text := strings.TrimSpace(cfg.URL)
	if !strings.Contains(text, "://") {
		text = "redis://" + text
	}
	address, err := url.Parse(text)
	// An unescaped / ? or # in a password ends the host early, and the rest of
	// the password would turn up in errors.
	if err != nil || address.Fragment != "" ||
		(address.User == nil && address.Scheme != "unix" && strings.Contains(text, "@") && !address.Query().Has("password")) ||
		(address.Scheme != "unix" && strings.Contains(address.Path, "@")) {
		return nil, errors.New("the Redis URL is malformed: write redis://user:password@host:6379/0, with special characters in the password percent-encoded")
	}
	return address, nil
}

func usesSentinel(address *url.URL) bool { return address.Query().Has("master_name") }

func socketPath(address *url.URL) string {
	if address.Scheme == "unix" {
		return address.Path
	}
	return ""
}

// newClient builds a client that never retries by itself: go-redis would also
// resend a write whose reply was lost.
func newClient(cfg Config, address *url.URL, clustered bool) (redis.UniversalClient, error) {
	noMaintenance := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch {
	case usesSentinel(address):
		o, err := redis.ParseFailoverURL(address.String())
		if err != nil {
			return nil, err
		}
		o.Protocol, o.DisableIdentity = 2, true
		o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled, o.ConnMaxIdleTime = -1, 1, true, maxIdleTime
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout = cfg.Timeout, cfg.Timeout, cfg.Timeout
		if o.TLSConfig, err = cfg.secure(o.TLSConfig); err != nil {
			return nil, err
		}
		return redis.NewFailoverClient(o), nil
	case clustered:
		if db := strings.Trim(address.Path, "/"); db != "" && db != "0" {
			return nil, errors.New("a cluster has only database 0")
		}
		o, err := redis.ParseClusterURL(address.String())
		if err != nil {
			return nil, err
		}
		o.Protocol, o.DisableIdentity, o.MaintNotificationsConfig = 2, true, noMaintenance
		o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled, o.ConnMaxIdleTime = -1, 1, true, maxIdleTime
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout = cfg.Timeout, cfg.Timeout, cfg.Timeout
		o.DisableRoutingPolicies = true
		if o.TLSConfig, err = cfg.secure(o.TLSConfig); err != nil {
			return nil, err
		}
		return redis.NewClusterClient(o), nil
	default:
		o, err := redis.ParseURL(address.String())
		if err != nil {
			return nil, err
		}
		o.Protocol, o.DisableIdentity, o.MaintNotificationsConfig = 2, true, noMaintenance
		o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled, o.ConnMaxIdleTime = -1, 1, true, maxIdleTime
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout = cfg.Timeout, cfg.Timeout, cfg.Timeout
		if cfg.Dial != nil {
			o.Dialer = func(context.Context, string, string) (net.Conn, error) { return cfg.Dial() }
		}
		if o.TLSConfig, err = cfg.secure(o.TLSConfig); err != nil {
			return nil, err
		}
		return redis.NewClient(o), nil
	}
}

// secure adds the operator's certificates to the TLS settings of a URL.
func (cfg Config) secure(settings *tls.Config) (*tls.Config, error) {
	if settings == nil {
		if cfg.CAFile+cfg.CertFile+cfg.KeyFile != "" {
			return nil, errors.New("certificates are given, so it must start with rediss://")
		}
		return nil, nil
	}
	// Each node is checked against its own name, not that of the first one.
	settings.ServerName = ""
	if cfg.CAFile != "" {
		pem, err := os.ReadFile(cfg.CAFile)
		if err != nil {
			return nil, err
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", cfg.CAFile)
		}
	}
	if cfg.CertFile+cfg.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.CertFile, cfg.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("its client certificate and key: %w", err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return settings, nil
}
