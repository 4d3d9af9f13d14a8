package differential_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

func TestTheGatewayAgreesWithRedis8(t *testing.T) {
	redistest.Each(t, []redistest.Kind{redistest.Redis62, redistest.System, redistest.Redis88}, func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind, apitest.Held)
		address, reference := s.StartGateway(false), redistest.StartServer(t, redistest.Redis88)
		for _, protocol := range []int{2, 3} {
			ours, theirs := wireClient(t, address, protocol), wireClient(t, reference.Addr, protocol)
			rapid.Check(t, func(t *rapid.T) {
				m := wireMachine{ours, theirs}
				m.compare(t, "FLUSHALL")
				m.compare(t, "SET", "text", "1")
				t.Repeat(map[string]func(*rapid.T){
					"command":     func(t *rapid.T) { m.compare(t, drawCommand(t, kind)...) },
					"write":       func(t *rapid.T) { m.compare(t, drawHSetEx(t, anyHash().Draw(t, "hash"))...) },
					"malformed":   m.malformed,
					"transaction": func(t *rapid.T) { m.transaction(t, kind) },
					"lapse":       m.lapse,
				})
				for _, hash := range hashes {
					m.compare(t, "HGETALL", hash)
					m.compare(t, withFields([]any{"HPEXPIRETIME", hash}, fields)...)
				}
				if err := s.Redis.Inconsistency(t.Context(), true); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
}

func wireClient(t *testing.T, address string, protocol int) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: address, Protocol: protocol, MaxRetries: -1, ReadTimeout: -1, PoolSize: 1})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

type wireMachine struct{ ours, theirs *redis.Client }

// outcome is a reply, with lists whose order Redis does not promise sorted.
func outcome(command *redis.Cmd) any {
	reply, err := command.Result()
	if err != nil {
		return err.Error()
	}
	if list, ok := reply.([]any); ok && slices.Contains([]string{"hgetall", "hkeys", "hvals", "hrandfield", "hscan"}, command.Name()) {
		if command.Name() == "hscan" {
			list = list[1].([]any)
		}
		slices.SortFunc(list, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return reply
}

func (m wireMachine) compare(t *rapid.T, args ...any) {
	t.Helper()
	agree(t, fmt.Sprintf("%q", fmt.Sprintln(args...)), outcome(m.ours.Do(t.Context(), args...)), outcome(m.theirs.Do(t.Context(), args...)))
}

func (m wireMachine) transaction(t *rapid.T, kind redistest.Kind) {
	commands := [][]any{drawHSetEx(t, anyHash().Draw(t, "hash")), drawCommand(t, kind), drawCommand(t, kind)}
	run := func(client *redis.Client) (outcomes []any) {
		pipeline := client.TxPipeline()
		for _, args := range commands {
			pipeline.Do(context.Background(), args...)
		}
		replies, _ := pipeline.Exec(context.Background()) // Each reply has its own error.
		for _, reply := range replies {
			outcomes = append(outcomes, outcome(reply.(*redis.Cmd)))
		}
		return outcomes
	}
	agree(t, fmt.Sprint(commands), run(m.ours), run(m.theirs))
}

func (m wireMachine) lapse(t *rapid.T) {
	hash, field := anyHash().Draw(t, "hash"), anyField().Draw(t, "field")
	m.compare(t, "HPEXPIRE", hash, 1, "FIELDS", 1, field)
	awaitLapse()
	// Until Redis has collected an expired field, some of its commands still see it.
	m.theirs.HGet(t.Context(), hash, field)
}

// malformed damages a command. If it has two faults, either may be named.
func (m wireMachine) malformed(t *rapid.T) {
	args := drawFieldTTLCommand(t, anyHash().Draw(t, "hash"))
	at := rapid.IntRange(2, len(args)-1).Draw(t, "at")
	word := rapid.SampledFrom([]any{"FIELDS", "NX", "GT", "FXX", "PERSIST", "KEEPTTL", "PXAT", "-1", "0", "99999999999999999", "+1"}).Draw(t, "word")
	switch rapid.IntRange(0, 2).Draw(t, "damage") {
	case 0:
		args = slices.Delete(args, at, at+1)
	case 1:
		args = slices.Insert(args, at, word)
	default:
		args[at] = word
	}
	ours, theirs := m.ours.Do(t.Context(), args...), m.theirs.Do(t.Context(), args...)
	refused := func(c *redis.Cmd) bool { return c.Err() != nil && !errors.Is(c.Err(), redis.Nil) }
	if bothRefuse := refused(ours) && refused(theirs); !bothRefuse && !reflect.DeepEqual(outcome(ours), outcome(theirs)) {
		t.Fatalf("%q: hfexpire has %v, Redis has %v", args, outcome(ours), outcome(theirs))
	}
}

func withFields(args []any, names []string) []any {
	args = append(args, "FIELDS", len(names))
	for _, name := range names {
		args = append(args, name)
	}
	return args
}

func drawOptions(t *rapid.T, choices ...[]any) []any {
	return rapid.SampledFrom(append(choices, nil)).Draw(t, "options")
}

func drawHSetEx(t *rapid.T, key string) []any {
	names, deadline := someFields().Draw(t, "fields"), anyDeadline().Draw(t, "deadline")
	args := slices.Concat([]any{"HSETEX", key}, drawOptions(t, nil, []any{"FNX"}, []any{"fxx"}),
		drawOptions(t, []any{"PXAT", deadline}, []any{"exat", deadline / 1000}, []any{"KEEPTTL"}), []any{"FIELDS", len(names)})
	for _, name := range names {
		args = append(args, name, anyValue().Draw(t, "value"))
	}
	return args
}

func drawFieldTTLCommand(t *rapid.T, key string) []any {
	deadline := anyDeadline().Draw(t, "deadline")
	condition := drawOptions(t, []any{"NX"}, []any{"xx"}, []any{"GT"}, []any{"LT"})
	head := rapid.SampledFrom([][]any{
		append([]any{"HPEXPIREAT", key, deadline}, condition...), append([]any{"HEXPIREAT", key, deadline / 1000}, condition...),
		append([]any{"HEXPIRE", key, 0}, condition...), {"HPEXPIRETIME", key}, {"HEXPIRETIME", key}, {"HPERSIST", key}, {"HGETDEL", key},
		{"HGETEX", key}, {"HGETEX", key, "PERSIST"}, {"HGETEX", key, "PXAT", deadline}, nil,
	}).Draw(t, "command")
	if head == nil {
		return drawHSetEx(t, key)
	}
	return withFields(head, someFields().Draw(t, "fields"))
}

func drawCommand(t *rapid.T, kind redistest.Kind) []any {
	key := rapid.SampledFrom(append([]string{"text"}, slices.Repeat(hashes, 4)...)).Draw(t, "key")
	if rapid.Bool().Draw(t, "on field TTLs") {
		return drawFieldTTLCommand(t, key)
	}
	other, field, value := anyHash().Draw(t, "other"), anyField().Draw(t, "field"), anyValue().Draw(t, "value")
	commands := [][]any{
		{"HGET", key, field}, {"HMGET", key, field, "f"}, {"HEXISTS", key, field}, {"HSTRLEN", key, field},
		{"HLEN", key}, {"HGETALL", key}, {"HKEYS", key}, {"HVALS", key}, {"HSCAN", key, 0}, {"HRANDFIELD", key, 9, "WITHVALUES"},
		{"HSET", key, field, value, "g", 1}, {"HMSET", key, field, value}, {"HSETNX", key, field, value}, {"HDEL", key, field, "f"},
		{"HINCRBY", key, field, 2}, {"HINCRBYFLOAT", key, field, "0.5"}, {"HSET", key, field}, {"HINCRBY", key, field, "x"},
		{"DEL", other}, {"UNLINK", other, other}, {"EXISTS", key, other}, {"TOUCH", key}, {"TYPE", key}, {"PERSIST", key},
		{"PEXPIREAT", other, anyDeadline().Draw(t, "deadline")}, {"TTL", ":1:absent"}, {"EXPIRE", ":text:absent", 60},
	}
	if key != "text" {
		commands = append(commands, []any{"RENAME", key, other}, []any{"RENAMENX", key, other}, []any{"COPY", key, other}, []any{"COPY", key, other, "REPLACE"})
	}
	if kind != redistest.Redis62 {
		commands = append(commands, []any{"PEXPIRETIME", key})
	}
	return slices.Clone(rapid.SampledFrom(commands).Draw(t, "command"))
}
