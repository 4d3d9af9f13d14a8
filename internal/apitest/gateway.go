package apitest

import (
	"context"
	"net"
	"sync"

	"github.com/hfexpire/hfexpire/internal/gateway"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

// StartGateway serves a gateway until the test ends, and returns its address.
func (r *Replica) StartGateway(needsPassword bool) string {
	r.T.Helper()
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	r.T.Cleanup(func() {
		stop()
		serving.Wait()
	})
	g, err := gateway.New(ctx, r.Store, r.Service, gateway.Config{NeedsPassword: needsPassword, Log: r.Settings.Store.Log})
	redistest.Must(r.T, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	redistest.Must(r.T, err)
	serving.Go(func() { g.Serve(ctx, listener) })
	return listener.Addr().String()
}
