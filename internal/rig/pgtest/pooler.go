package pgtest

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/rig/relay"
)

// Pooler is a PgBouncer in transaction mode, on loopback, that one test owns.
type Pooler struct {
	// URL is the address of the database through it.
	URL string
	// Stop ends it before the test does.
	Stop func()

	t       testing.TB
	dir     string
	port    int
	process *os.Process
}

// StartPooler starts one in front of the database at server, until the test ends.
func StartPooler(t testing.TB, server string) *Pooler {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer") // not on every user's PATH
	}
	if err != nil {
		skip(t, "this test needs PgBouncer")
	}
	p := &Pooler{t: t, dir: serverDir(t), port: freePort(t)}
	p.URL = fmt.Sprintf("postgres://gateway@127.0.0.1:%d/orders?sslmode=disable", p.port)
	cmd := exec.Command(program, "--quiet", p.configure(server))
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user=postgres")
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.process = cmd.Process
	p.Stop = sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	t.Cleanup(p.Stop)

	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", p.port))
		if err == nil {
			conn.Close()
			return p
		}
		if time.Since(start) > 30*time.Second {
			log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
			t.Fatalf("PgBouncer did not start: %v\n%s", err, log)
		}
	}
}

// PointAt moves the pooler to another server, as after a fail-over.
func (p *Pooler) PointAt(server string) {
	p.t.Helper()
	p.configure(server)
	if err := p.process.Signal(syscall.SIGHUP); err != nil {
		p.t.Fatal(err)
	}
}

// configure keeps PgBouncer's defaults, but for two. Taking the sessions in turn
// shows up whatever is left in one, and a test cannot wait 15 seconds to reconnect.
func (p *Pooler) configure(server string) (path string) {
	p.t.Helper()
	address := parse(p.t, server)
	target := fmt.Sprintf("host=%s port=%s dbname=%s user=%s",
		address.Hostname(), cmp.Or(address.Port(), "5432"), strings.TrimPrefix(address.Path, "/"), address.User.Username())
	if password, set := address.User.Password(); set {
		target += " password='" + strings.ReplaceAll(password, "'", "''") + "'"
	}
	if schema := address.Query().Get("search_path"); schema != "" {
		target += " connect_query='SET search_path = " + schema + "'"
	}
	path = filepath.Join(p.dir, "pgbouncer.ini")
	err := os.WriteFile(path, fmt.Appendf(nil, `[databases]
orders = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
logfile = %s
pool_mode = transaction
server_round_robin = 1
server_login_retry = 1
`, target, p.port, filepath.Join(p.dir, "log")), 0o644)
	if err != nil {
		p.t.Fatal(err)
	}
	return path
}

// StartRelay puts a relay in front of the database at server, until the test
// ends, and returns the address through it.
func StartRelay(t testing.TB, server string) (*relay.Relay, string) {
	t.Helper()
	address := parse(t, server)
	r, err := relay.Start(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "5432")), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	address.Host = r.Addr()
	return r, address.String()
}

func parse(t testing.TB, server string) *url.URL {
	t.Helper()
	address, err := url.Parse(server)
	if err != nil || address.Scheme == "" {
		t.Fatalf("%s must be a postgres:// URL", urlVariable)
	}
	return address
}
