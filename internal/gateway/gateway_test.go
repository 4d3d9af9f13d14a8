package gateway_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/gateway"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

var soon = time.Now().Add(time.Hour).Truncate(time.Second).UnixMilli()

// A conversation is one client's connection.
type conversation struct {
	t *testing.T
	*redis.Client
}

func connect(t *testing.T, address string) conversation {
	client := redis.NewClient(&redis.Options{Addr: address, PoolSize: 1, MaxRetries: -1, ReadTimeout: 30 * time.Second})
	t.Cleanup(func() { _ = client.Close() })
	return conversation{t, client}
}

// want sends a command and checks its reply, or a part of its error after "!".
func (c conversation) want(command, want string) {
	c.t.Helper()
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	reply, err := c.Do(c.t.Context(), args...).Result()
	if errors.Is(err, redis.Nil) {
		err = nil
	}
	part, wantsError := strings.CutPrefix(want, "!")
	if wantsError != (err != nil) || (wantsError && !strings.Contains(err.Error(), part)) || (!wantsError && fmt.Sprint(reply) != want) {
		c.t.Fatalf("%.100s: got %v and the error %v, want %s", command, reply, err, want)
	}
}

// exchange sends bytes on a new connection and returns all that comes back.
func exchange(t *testing.T, address, request string) string {
	conn, err := net.Dial("tcp", address)
	redistest.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	redistest.Must(t, errors.Join(err, conn.(*net.TCPConn).CloseWrite()))
	got, _ := io.ReadAll(conn) // Redis may reset the connection.
	return string(got)
}

func TestCompositeKeys(t *testing.T) {
	redistest.Each(t, append([]redistest.Kind{redistest.Sentinel}, redistest.Servers...), func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind)
		c := connect(t, s.StartGateway(false))
		c.want("HSET user pwd s3cret lang en", "2")
		c.want("TTL @user@pwd", "-1")
		c.want(fmt.Sprint("PEXPIREAT @user@pwd ", soon), "1")
		s.Get("/hashes/user/fields/pwd").WantDeadline(soon)
		c.want("EXPIRE @user@pwd 60 NX", "0")
		c.want("EXPIRE @user@pwd 60 XX GT", "0")
		c.want("EXPIRE @user@pwd 999999999999999", "!invalid expire time")
		c.want("EXPIRE @user@pwd soon", "!not an integer")
		c.want("PERSIST *user*pwd", "1")
		c.want("PERSIST *user*pwd", "0")

		s.Do("PUT /hashes/user/fields/pwd/ttl", apitest.Obj{"expires_at": apitest.Time(soon + 499)}).Want(200)
		c.want("EXPIRETIME @user@pwd", fmt.Sprint(soon/1000))
		if ttl := c.HTTL(t.Context(), "user", "pwd").Val()[0]; ttl < 2000 || ttl > 3601 {
			t.Fatalf("HTTL is %d", ttl)
		}

		c.want("SET @user@pwd literal", "OK")
		c.want("EXPIRE @user@pwd -1", "1")
		c.want("HGET user pwd", "s3cret")
		c.want("SET 1 text", "OK")
		c.want("TTL :1:foo", "-2")
		c.want("EXPIRE :1:foo 60", "0")
		c.want("PERSIST @user@none", "0")

		c.want("PEXPIRE @user@pwd 5", "1")
		redistest.Await(t, "the event", func() bool { return len(s.Events()) == 1 })
		c.want("HKEYS user", "[lang]")
	})
}

func TestEverythingElsePassesThrough(t *testing.T) {
	t.Parallel()
	s, ctx := apitest.Start(t, redistest.System), t.Context()
	address := s.StartGateway(false)
	c, other := connect(t, address), connect(t, address)

	c.want("HSET h f 1", "1")
	c.want("WATCH h", "OK")
	other.want("HEXPIRE h 600 FIELDS 1 f", "[1]")
	c.want("MULTI", "OK")
	c.want("HINCRBY h f 1", "QUEUED")
	c.want("EXEC", "<nil>")

	c.want("MULTI", "OK")
	c.want("HINCRBY h f 1", "QUEUED")
	c.want("SET s 1", "QUEUED")
	other.want("SCRIPT FLUSH", "OK")
	c.want("EXEC", "[2 OK]")

	c.want("MULTI", "OK")
	c.want("HDEL h f", "QUEUED")
	c.want("HEXPIRE h 5", "!ERR")
	c.want("EXEC", "!EXECABORT")
	c.want("HEXPIRE h 5", "!wrong number of arguments for 'hexpire'")

	subscription := c.Subscribe(ctx, "news")
	defer subscription.Close()
	redistest.Await(t, "the subscription", func() bool { return other.Publish(ctx, "news", "hello").Val() == 1 })
	if message, err := subscription.ReceiveMessage(ctx); err != nil || message.Payload != "hello" {
		t.Fatalf("got %v, %v", message, err)
	}

	popped := make(chan []string)
	go func() { popped <- c.BLPop(ctx, 0, "queue").Val() }()
	redistest.Await(t, "the blocked client", func() bool { return s.Redis.Servers[0].Info("blocked_clients") == "1" })
	other.want("RPUSH queue job", "1")
	if got := fmt.Sprint(<-popped); got != "[queue job]" {
		t.Fatal(got)
	}
}

func TestLargeCommandsAndNumbers(t *testing.T) {
	redistest.Each(t, []redistest.Kind{redistest.Redis62, redistest.System}, func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind)
		c := connect(t, s.StartGateway(false))
		var names, pairs string
		for i := range 9000 {
			names, pairs = names+fmt.Sprint(" ", i), pairs+fmt.Sprint(" ", i, " v")
		}
		c.want("HSET h"+pairs, "9000")
		c.want("HSETEX h EX 600 FIELDS 9000"+pairs, "1")
		c.want("RENAME h moved", "OK")
		c.want("EXISTS moved"+names, "1")
		c.want("HDEL moved"+names, "9000")
		s.Redis.AwaitNoBookkeeping(t)

		c.want("HINCRBY n f 9223372036854775806", "9223372036854775806")
		if sum, err := c.HIncrBy(t.Context(), "n", "f", 1).Result(); err != nil || sum != 1<<63-1 {
			t.Fatal(sum, err)
		}
		c.want("PEXPIREAT n 9000000000000000001", "1")
		c.want("PTTL n", "!exactly")
	})
}

func TestOtherDatabases(t *testing.T) {
	redistest.Each(t, redistest.Servers, func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind)
		c := connect(t, s.StartGateway(false))
		c.want("HSETEX h EX 600 FIELDS 1 f v", "1")
		c.want("MOVE h 1", "!field TTLs")
		c.want("COPY h h DB 1", "!field TTLs")
		c.want("COPY h twin DB 0", "1")
		c.want("HPERSIST twin FIELDS 1 f", "[1]")
		c.want("COPY twin h db 0 replace", "1")
		c.want("HTTL h FIELDS 1 f", "[-1]")
		c.want("HEXPIRE h 600 FIELDS 1 f", "[1]")
		c.want("MULTI", "OK")
		c.want("SELECT 1", "QUEUED")
		c.want("DISCARD", "OK")
		c.want("HPERSIST h FIELDS 1 f", "[1]")
		c.want("MOVE h 1", "1")

		c.want("SELECT 1", "OK")
		c.want("HSET h g v", "1")
		c.want("HEXPIRE h 5 FIELDS 1 f", "!only in database 0")
		c.want("EXPIRE @h@f 5", "!only in database 0")
		c.want("EXPIRE :1:foo 5", "0")
		c.want("COPY h twin DB 0 REPLACE", "!another database")
		c.want("COPY h h DB 2 REPLACE", "1")
		c.want("DBSIZE", "1")
	})
}

func TestClientSideCachesAreInvalidated(t *testing.T) {
	redistest.Each(t, redistest.Servers, func(t *testing.T, kind redistest.Kind) {
		address := apitest.Start(t, kind).StartGateway(false)
		writer := connect(t, address)
		writer.want("HSET h f cached", "1")
		conn, err := net.Dial("tcp", address)
		redistest.Must(t, err)
		defer conn.Close()
		redistest.Must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
		lines := bufio.NewScanner(conn)
		await := func(line string) {
			for lines.Text() != line {
				if !lines.Scan() {
					t.Fatalf("%s never came: %v", line, lines.Err())
				}
			}
		}
		_, err = io.WriteString(conn, "HELLO 3\r\nCLIENT TRACKING ON\r\nHGET h f\r\n")
		redistest.Must(t, err)
		await("cached")
		writer.want("HPEXPIRE h 5 FIELDS 1 f", "[1]")
		await("invalidate")
		await("h")
	})
}

func TestRestoreDropsTheDeadlinesOfWhatItReplaces(t *testing.T) {
	t.Parallel()
	s, ctx := apitest.Start(t, redistest.System), t.Context()
	c := connect(t, s.StartGateway(false))
	c.want("HSETEX h EX 600 FIELDS 1 f v", "1")
	redistest.Must(t, c.RestoreReplace(ctx, "h", 0, c.Dump(ctx, "h").Val()).Err())
	c.want("HTTL h FIELDS 1 f", "[-1]")
}

// Before Redis 7.2, both deadlines pass while PEXPIREAT works through the backlog.
func TestAFieldDueBeforeItsHashGetsItsEvent(t *testing.T) {
	redistest.Each(t, redistest.Servers, func(t *testing.T, kind redistest.Kind) {
		const backlog = 5000
		s := apitest.Start(t, kind, apitest.Held)
		c := connect(t, s.StartGateway(false))
		c.want("HSETEX h EX 600 FIELDS 2 sooner v last v", "1")
		var names strings.Builder
		for i := range backlog {
			fmt.Fprintf(&names, " f%d v", i)
		}
		c.want(fmt.Sprintf("HSETEX h PX 1 FIELDS %d%s", backlog, &names), "1")
		deadline := time.Now().UnixMilli() + 4
		_, err := c.Pipelined(t.Context(), func(pipeline redis.Pipeliner) error {
			pipeline.HPExpireAt(t.Context(), "h", time.UnixMilli(deadline), "sooner")
			return pipeline.PExpireAt(t.Context(), "h", time.UnixMilli(deadline)).Err()
		})
		redistest.Must(t, err)
		s.Release()
		s.Redis.AwaitNoBookkeeping(t)
		if events := s.Events(); len(events) != backlog+1 {
			t.Fatalf("got %d events, want %d", len(events), backlog+1)
		}
	})
}

func TestAtMaxmemoryOnlyGrowthIsRefused(t *testing.T) {
	redistest.Each(t, redistest.Servers, func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind, apitest.Held)
		c := connect(t, s.StartGateway(false))
		c.want("HSETEX h EX 600 FIELDS 3 a 1 b 2 due 3", "1")
		c.want("HPEXPIRE h 1 FIELDS 1 due", "[1]")
		time.Sleep(2 * time.Millisecond)
		c.want("CONFIG SET maxmemory 1", "OK")
		c.want("HSET h due 1", "!OOM")
		c.want("HSETEX h EX 5 FIELDS 1 c 1", "!OOM")
		c.want("HLEN h", "2")
		c.want("HDEL h a", "1")
		c.want("DEL h", "1")
		c.want("CONFIG SET maxmemory 0", "OK")
	})
}

func TestClientsAuthenticateAsThemselves(t *testing.T) {
	redistest.Each(t, redistest.Servers, func(t *testing.T, kind redistest.Kind) {
		d := redistest.Start(t, kind, "user default off", "user service on >s ~* &* +@all", "user narrow on >n ~h ~:1:* +@all")
		d.URL = "redis://service:s@" + d.Servers[0].Addr
		address := apitest.Attach(t, d).StartGateway(true)
		c := connect(t, address)
		c.want("HSET h f v", "!NOAUTH")
		c.want("AUTH narrow n", "OK")
		c.want("HSET h f v", "!NOPERM")
		c.want("AUTH service s", "OK")
		c.want("EXISTS h", "0")

		// The password goes while the gateway runs.
		c.want("ACL SETUSER default on nopass ~* +@all", "OK")
		if got := exchange(t, address, "PING\r\n"); !strings.Contains(got, "cannot use its Redis") {
			t.Fatalf("a new client got %q", got)
		}
	})
}

func TestItRefusesToStart(t *testing.T) {
	reasons := map[redistest.Kind]string{redistest.Embedded: "needs --redis", redistest.Cluster: "not a cluster", redistest.System: "no password"}
	redistest.Each(t, []redistest.Kind{redistest.Embedded, redistest.Cluster, redistest.System}, func(t *testing.T, kind redistest.Kind) {
		s := apitest.Start(t, kind)
		if _, err := gateway.New(t.Context(), s.Store, s.Service, gateway.Config{NeedsPassword: true}); err == nil || !strings.Contains(err.Error(), reasons[kind]) {
			t.Fatalf("got %v, want an error with %q", err, reasons[kind])
		}
	})
}

func TestTheProgramGuardsAGatewayThatWouldBypassItsToken(t *testing.T) {
	t.Parallel()
	server := redistest.StartServer(t, redistest.System)
	output, err := exec.CommandContext(t.Context(), apitest.Binary(t),
		"--listen", "127.0.0.1:0", "--redis", server.URL(), "--gateway", "127.0.0.1:0", "--token", "t").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "no password") {
		t.Fatalf("got %v: %s", err, output)
	}
}

func TestRawRequests(t *testing.T) {
	t.Parallel()
	s := apitest.Start(t, redistest.System)
	address := s.StartGateway(false)
	for request, want := range map[string]string{
		"\r\nhset h 'a b' 1\r\n*0\r\nHGET h \"a b\"\n":          ":1\r\n$1\r\n1\r\n",
		"PING\r\n*99999999999999\r\n":                           "+PONG\r\n-ERR Protocol error: the hfexpire gateway takes requests of up to 64 MiB and 1048576 arguments\r\n",
		"*1\r\n$9223372036854775807\r\n":                        "-ERR Protocol error: the hfexpire gateway takes requests of up to 64 MiB and 1048576 arguments\r\n",
		"*1\r\n:1\r\n":                                          "-ERR Protocol error: invalid bulk length\r\n",
		strings.Repeat("x", 1<<20):                              "-ERR Protocol error: too big inline request\r\n",
		"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET p 1\r\n": "",
	} {
		if got := exchange(t, address, request); got != want {
			t.Errorf("%.40q: got %q, want %q", request, got, want)
		}
	}
	connect(t, address).want("EXISTS p", "0")
}

func TestUnmodifiedClients(t *testing.T) {
	t.Parallel()
	redistest.NeedPackage(t, "ioredis")
	server, port := redistest.StartServer(t, redistest.System), redistest.FreePort(t)
	apitest.StartProcess(t, "--redis", server.URL(), "--redis-timeout", "30s", "--gateway", "127.0.0.1:"+port)
	cli := filepath.Join(filepath.Dir(redistest.Program(t, redistest.System)), "redis-cli")
	for _, c := range []struct {
		command []string
		want    string
	}{
		{[]string{cli, "-p", port, "HSETEX", "cli", "EX", "60", "FIELDS", "1", "f", "v"}, "1\n"},
		{[]string{cli, "-3", "-p", port, "HGETALL", "cli"}, "f v\n"},
		{[]string{"node", "testdata/clients.mjs", port}, "redis 2\nredis 3\nioredis\n"},
		{[]string{"node", "../../examples/gateway/session.mjs", "redis://127.0.0.1:" + port}, "before: lang,token\nafter: lang\n"},
	} {
		if output, err := exec.CommandContext(t.Context(), c.command[0], c.command[1:]...).CombinedOutput(); err != nil || string(output) != c.want {
			t.Errorf("%s: %v: %s", c.command, err, output)
		}
	}

	ctx, client := t.Context(), connect(t, "127.0.0.1:"+port)
	options := &redis.HSetEXOptions{ExpirationType: redis.HSetEXExpirationPXAT, ExpirationVal: soon, Condition: redis.HSetEXFNX}
	got := fmt.Sprint(client.HSetEXWithArgs(ctx, "go", options, "a", "1", "b", "2").Val(), client.HPExpireTime(ctx, "go", "a").Val(),
		client.HExpire(ctx, "go", time.Minute, "a", "x").Val(), client.HGetDel(ctx, "go", "b").Val(), client.HGetAll(ctx, "go").Val())
	if want := fmt.Sprintf("1 [%d] [1 -2] [2] map[a:1]", soon); got != want {
		t.Fatalf("go-redis got %s, want %s", got, want)
	}
}
