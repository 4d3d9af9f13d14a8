package hosting

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/internal/apitest"
	"github.com/hfexpire/hfexpire/internal/redistest"
)

// wantRefusal runs the program, which must fail and name the cause. It returns the output.
func wantRefusal(t *testing.T, cause, url string, flags ...string) string {
	t.Helper()
	command := redistest.Command(apitest.Binary(t), append([]string{"--listen", "127.0.0.1:0", "--redis", url, "--redis-timeout", "10s"}, flags...)...)
	var output strings.Builder
	command.Dir, command.Env, command.Stderr = t.TempDir(), []string{}, &output
	redistest.Must(t, command.Start())
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = command.Process.Kill() })
	if err := command.Wait(); command.ProcessState.ExitCode() != 1 || !strings.Contains(output.String(), cause) {
		t.Errorf("want a refusal with %q, got %v: %s", cause, err, &output)
	}
	return output.String()
}

func TestUnfitServersAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, config, cause string }{
		{"no scripting", "user default on nopass ~* +@all -@scripting", "does not run scripts"},
		{"renamed EVAL", `rename-command EVAL ""`, "does not run scripts"},
		{"renamed command", `rename-command UNLINK ""`, "UNLINK"},
		{"no access to the bookkeeping", "user default on nopass ~app:* +@all", "refuses a command or key"},
		{"no password", "requirepass pw", "NOAUTH"},
		{"eviction", "maxmemory 1gb\nmaxmemory-policy allkeys-lru", "allkeys-lru"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantRefusal(t, c.cause, redistest.StartServer(t, redistest.System, c.config).URL())
		})
	}
}

func TestWrongAddressesAreRefused(t *testing.T) {
	t.Parallel()
	d := redistest.Start(t, redistest.Sentinel)
	replica := d.Servers[1]
	wantRefusal(t, "it is a replica", replica.URL())
	wantRefusal(t, "?master_name=", d.Sentinel.URL())
	wantRefusal(t, `no primary named "other"`, d.Sentinel.URL()+"?master_name=other")
	replica.Kill()
	wantRefusal(t, "cannot use Redis at "+replica.Addr, replica.URL())
}

func TestEveryPrimaryIsChecked(t *testing.T) {
	t.Parallel()
	d := redistest.Start(t, redistest.Cluster, "maxmemory 1gb")
	wantRefusal(t, "cluster", d.URL+"/1")
	for _, server := range d.Servers {
		redistest.Must(t, server.Client.ACLSetUser(t.Context(), "default", "-xadd").Err())
		wantRefusal(t, "XADD", d.URL)
		redistest.Must(t, server.Client.ACLSetUser(t.Context(), "default", "+xadd").Err())

		redistest.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lfu").Err())
		wantRefusal(t, server.Addr+" has maxmemory-policy allkeys-lfu", d.URL)
		redistest.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory-policy", "noeviction").Err())
	}
}

func TestEvictionPolicyIsAcceptedWithNoLimitOrByFlag(t *testing.T) {
	t.Parallel()
	d := redistest.Start(t, redistest.System, "maxmemory-policy allkeys-lru")
	serve(t, d.URL).Stop()
	onEach(t, d, "CONFIG SET maxmemory 1gb")
	serve(t, d.URL, "--allow-eviction").Stop()

	onEach(t, d, "ACL SETUSER default -info")
	if log := serve(t, d.URL).Log.String(); !strings.Contains(log, "eviction policy is unchecked") {
		t.Errorf("no warning in %s", log)
	}
}

// startOldServer answers every command alike, which is enough for a greeting.
func startOldServer(t *testing.T, reply string) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	redistest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				if strings.HasPrefix(lines.Text(), "*") {
					_, _ = io.WriteString(conn, reply)
				}
			}
			_ = conn.Close()
		}
	}()
	return "redis://" + listener.Addr().String()
}

func TestOldServersAreRefused(t *testing.T) {
	t.Parallel()
	wantRefusal(t, "needs Redis 6.2", startOldServer(t, "-ERR unknown command `HELLO`, with args beginning with: `2`, \r\n"))
	wantRefusal(t, "this is version 6.0.20", startOldServer(t, "*2\r\n$7\r\nversion\r\n$6\r\n6.0.20\r\n"))
}

func TestPasswordsAreNeverPrinted(t *testing.T) {
	t.Parallel()
	server := redistest.StartServer(t, redistest.System, "user app on >s3cr3t/? ~* &* +@all")
	wantSecret := func(output string) {
		t.Helper()
		if strings.Contains(output, "s3cr3t") {
			t.Errorf("a password is printed: %s", output)
		}
	}
	for url, cause := range map[string]string{
		"redis://app:s3cr3t@%s":                           "WRONGPASS",
		"app:s3cr3t@%s":                                   "WRONGPASS",
		"http://app:s3cr3t@%s":                            "scheme",
		"redis://app:s3cr3t@%s/x":                         "database",
		"redis://app:s3cr3t@%s?colour=red":                "colour",
		"redis://app:s3cr3t%%@%s":                         "percent-encoded",
		"redis://app:s3cr3t/x@%s":                         "percent-encoded",
		"redis://app:x@y/s3cr3t@%s":                       "percent-encoded",
		"redis://app:x@y?s3cr3t@%s":                       "percent-encoded",
		"redis://app:x@s3cr3t#y@%s":                       "percent-encoded",
		"unix://app:x@y/s3cr3t@/%s":                       "percent-encoded",
		"redis://%s?master_name=main&password=x&s3cr3t=y": "percent-encoded",
		"redis://%s?master_name=main&password=s3cr3t":     "cannot use Redis",
	} {
		wantSecret(wantRefusal(t, cause, fmt.Sprintf(url, server.Addr)))
	}

	p := apitest.StartProcess(t, "--redis", withUser(server.URL(), "app", "s3cr3t%2F%3F"), "--log-level", "debug")
	server.Kill()
	wantSecret(string(p.Get("/hashes/h").Want(http.StatusServiceUnavailable).Raw))
	redistest.Await(t, "the outage to be logged", func() bool { return strings.Contains(p.Log.String(), "expiry is held up") })
	wantSecret(p.Log.String())
}

func TestSocketAndDatabase(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	server := redistest.StartServer(t, redistest.System, "unixsocket "+socket)
	for db, url := range map[int]string{3: "unix://" + socket + "?db=3", 5: server.URL() + "/5"} {
		p := serve(t, url)
		expireField(p.Client, "h", "f")
		channel := fmt.Sprintf("__keyevent@%d__:expired", db)
		redistest.Await(t, "a subscriber to "+channel, func() bool { return server.Client.PubSubNumSub(t.Context(), channel).Val()[channel] == 1 })
		if server.Info(fmt.Sprint("db", db)) == "" || server.Info("db0") != "" {
			t.Errorf("%s does not keep to its database", url)
		}
	}
}
