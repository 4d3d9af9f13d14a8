package service

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/hfexpire/hfexpire/internal/store"
)

const (
	// postEvents makes a body of about 40 KB, within the default limit of
	// common web frameworks.
	postEvents = 250
	// leaseTerm is how long deliveries pause when a replica dies during one.
	leaseTerm = 3 * time.Second
)

// A courier delivers the log to the webhook, in order and at least once.
// Replicas take turns, one post at a time, under a lease in Redis.
type courier struct {
	store   *store.Store
	feed    *feed
	cfg     Config
	hook    *Webhook
	replica string
	// limit shrinks while the receiver finds posts too large.
	limit int
}

func newCourier(s *store.Store, f *feed, cfg Config) *courier {
	return &courier{store: s, feed: f, cfg: cfg, hook: cfg.Webhook, replica: rand.Text(), limit: postEvents}
}

func (c *courier) run(ctx context.Context) {
	defer c.hook.client.CloseIdleConnections()
	failed := nag{log: c.cfg.Log, message: "the webhook was not delivered and will be retried"}
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 30 * time.Second}
	for ctx.Err() == nil {
		pending, err := c.awaitEvents(ctx)
		if pending {
			err = c.deliver(ctx)
		}
		if failed.about(ctx, err); err != nil {
			sleep(ctx, pauses.NextBackOff())
		} else {
			pauses.Reset()
		}
	}
}

// awaitEvents reports whether the log goes on past the webhook's progress.
func (c *courier) awaitEvents(ctx context.Context) (bool, error) {
	progress, started, err := c.store.WebhookProgress(ctx, c.hook.name)
	if err != nil || !started {
		return err == nil, err
	}
	reader := EventReader{feed: c.feed, at: progress}
	next, err := reader.Next(ctx, 1, time.Second)
	if len(next) > 0 {
		c.cfg.Metrics.WebhookBacklog.Set(max(0, time.Since(time.UnixMilli(next[0].position.MS)).Seconds()))
	} else if err == nil {
		c.cfg.Metrics.WebhookBacklog.Set(0)
	}
	return len(next) > 0, err
}

// deliver makes one post, unless another replica is making one.
func (c *courier) deliver(ctx context.Context) error {
	from, held, err := c.store.LeaseWebhook(ctx, c.hook.name, c.replica, leaseTerm)
	if !held {
		sleep(ctx, retryInterval)
		return err
	}
	var to store.Position
	c.keepingLease(ctx, func() { to, err = c.postAfter(ctx, from) })
	// Also at shutdown, so that a post that succeeded is not repeated.
	return errors.Join(err, c.store.ReleaseWebhook(context.WithoutCancel(ctx), c.hook.name, c.replica, from, to))
}

// postAfter posts the next events, and returns how far the log is delivered.
func (c *courier) postAfter(ctx context.Context, from store.Position) (store.Position, error) {
	for {
		reader := EventReader{feed: c.feed, scope: Scope{Prefixes: c.hook.prefixes}, at: from}
		events, err := reader.Next(ctx, c.limit, 0)
		if len(events) == 0 {
			return reader.at, err
		}
		if err = c.hook.post(ctx, events); err == nil {
			c.cfg.Metrics.WebhookPosts.WithLabelValues("delivered").Inc()
			c.limit = min(c.limit+1, postEvents)
			return reader.at, nil
		}
		c.cfg.Metrics.WebhookPosts.WithLabelValues("failed").Inc()
		if !errors.Is(err, errPostTooLarge) || len(events) == 1 {
			return from, err
		}
		// The receiver is well, so there is no reason to pause.
		c.limit = len(events) / 2
	}
}

// keepingLease renews the lease during work. Losing it all the same costs only
// a repeated post.
func (c *courier) keepingLease(ctx context.Context, work func()) {
	ctx, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(ctx, leaseTerm/3) {
			_, _, _ = c.store.LeaseWebhook(ctx, c.hook.name, c.replica, leaseTerm)
		}
	})
	work()
	stop()
	renewing.Wait()
}
