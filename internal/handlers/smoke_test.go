package handlers_test

import (
	"testing"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestSmoke(t *testing.T) {
	redistest.Each(t, redistest.All, func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind)
		s.Do("PUT /hashes/a/fields/b", `{"value":"x","ttl":100}`).Want(201)
		s.Do("PUT /hashes/a/ttl", `{"ttl":10}`).Want(200)
		s.Do("PUT /hashes/c/fields/b", `{"value":"x","ttl":0.01}`).Want(201)
		s.Get("/nope").Want(404)
		redistest.Await(t, "event", func() bool { return len(s.Events()) == 1 })
	})
}
