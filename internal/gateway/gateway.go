// Package gateway gives field TTLs to unmodified Redis clients.
//
// Each client gets a connection of its own to Redis, on which it authenticates
// as itself. A request that concerns hashes is rewritten into one script that
// answers in Redis's own shape, and any other goes as it came. Replies are
// copied back unread, so pipelines, transactions, pub/sub and RESP3 just work.
package gateway

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/redcon"

	"github.com/hfexpire/hfexpire/internal/service"
	"github.com/hfexpire/hfexpire/internal/store"
)

// greetingTime bounds the check for a password, and the farewell to a client.
const greetingTime = 5 * time.Second

var errNoPassword = errors.New("the Redis server asks for no password, so the gateway would open it to anyone: " +
	"set one, or use a loopback gateway to a TCP address and no token")

// Config holds the gateway's settings.
type Config struct {
	// NeedsPassword says that some who can reach the gateway must not reach the
	// data: it listens beyond loopback, or the HTTP interface has a token.
	NeedsPassword bool
	Log           *slog.Logger
}

// A Gateway relays Redis clients to the store's server.
type Gateway struct {
	cfg      Config
	upstream *store.Upstream
	rewriter *rewriter
}

// New fails, with the reason, if a gateway cannot or must not front the store.
func New(ctx context.Context, s *store.Store, svc *service.Service, cfg Config) (*Gateway, error) {
	upstream, err := s.Upstream()
	if err != nil {
		return nil, err
	}
	cfg.NeedsPassword = cfg.NeedsPassword || upstream.Local
	g := &Gateway{cfg: cfg, upstream: upstream, rewriter: newRewriter(upstream, s.Reserved, svc.Expect)}
	probe, _, err := g.dial(ctx)
	if err != nil {
		return nil, err
	}
	return g, probe.Close()
}

// Serve accepts clients until ctx ends, then closes their connections.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) {
	var clients sync.WaitGroup
	defer clients.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Such as too many open files, which passes.
			g.cfg.Log.Warn("the gateway could not accept a client", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		clients.Go(func() { g.relay(ctx, client) })
	}
}

// dial checks for a password every time: one can be removed, and a promoted
// replica may have none.
func (g *Gateway) dial(ctx context.Context) (server net.Conn, locked bool, err error) {
	if server, err = g.upstream.Dial(ctx); err != nil {
		return nil, false, err
	}
	if locked, err = asksForPassword(server); err == nil && !locked && g.cfg.NeedsPassword {
		err = errNoPassword
	}
	if err != nil {
		return nil, false, errors.Join(err, server.Close())
	}
	return server, locked, nil
}

func asksForPassword(server net.Conn) (bool, error) {
	if err := server.SetDeadline(time.Now().Add(greetingTime)); err != nil {
		return false, err
	}
	if _, err := io.WriteString(server, "PING\r\n"); err != nil {
		return false, err
	}
	answer, err := bufio.NewReader(server).ReadString('\n')
	if err != nil {
		return false, err
	}
	return strings.HasPrefix(answer, "-NOAUTH"), server.SetDeadline(time.Time{})
}

func (g *Gateway) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	server, locked, err := g.dial(ctx)
	if err != nil {
		g.cfg.Log.Warn("the gateway turned a client away", "error", err)
		_ = client.SetDeadline(time.Now().Add(greetingTime))
		_, _ = client.Write(redcon.AppendError(nil, "ERR the hfexpire gateway cannot use its Redis; its log has the cause"))
		endWrites(client)
		_, _ = io.Copy(io.Discard, client)
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	var requests sync.WaitGroup
	requests.Go(func() {
		g.forward(client, server, locked)
		// Redis still sends the replies that it owes, and then closes.
		endWrites(server)
		_ = server.SetReadDeadline(time.Now().Add(greetingTime))
		// Closing with input unread would reset the connection and lose the last reply.
		_, _ = io.Copy(io.Discard, client)
	})
	_, _ = io.Copy(client, server) // Either side may end it, and neither is a fault.
	endWrites(client)
	_ = client.SetReadDeadline(time.Now().Add(greetingTime))
	_ = server.Close()
	requests.Wait()
}

// forward rewrites requests until one side closes or the client breaks the protocol.
func (g *Gateway) forward(client, server net.Conn, locked bool) {
	out := bufio.NewWriterSize(server, 32<<10)
	in := newRequestReader(flushingReader{client, out})
	s := session{rewriter: g.rewriter, out: out, locked: locked}
	for {
		args, err := in.next()
		if fault, ok := errors.AsType[protocolError](err); ok {
			s.fail("ERR Protocol error: " + string(fault))
			_ = out.Flush()
		}
		if err != nil {
			return
		}
		s.rewrite(args)
	}
}

// A flushingReader sends what is pending just before it would wait, so a
// pipeline goes out in few writes and a lone request at once.
type flushingReader struct {
	io.Reader
	pending *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.pending.Flush(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// endWrites tells the other side that no more will come. TCP, TLS and Unix
// connections all can.
func endWrites(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}
