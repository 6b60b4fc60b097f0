package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/uptrace/bun"
)

// Cluster is a PostgreSQL server on loopback that one test owns, and so may crash.
type Cluster struct {
	// URL is the address of its empty database.
	URL string

	t        testing.TB
	bin, dir string
	port     int
}

// StartCluster makes and starts a server, which is removed when the test ends.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := newCluster(t)
	c.must("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
	c.Start()
	return c
}

func newCluster(t testing.TB) *Cluster {
	t.Helper()
	bin := serverPrograms()
	if bin == "" || runtime.GOOS == "windows" {
		skip(t, "this test needs PostgreSQL's initdb and pg_ctl, on a Unix system")
	}
	c := &Cluster{t: t, bin: bin, dir: serverDir(t), port: freePort(t)}
	c.URL = fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", c.Host())
	t.Cleanup(func() { _ = c.run("pg_ctl", "stop", "--mode=immediate") }) // it may be down already
	return c
}

// serverDir is not t.TempDir, whose parent the server's user could not enter.
func serverDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		if err := giveToServerUser(dir); err != nil {
			skip(t, "PostgreSQL does not run as root: "+err.Error())
		}
	}
	return dir
}

// Host is the server's host and port.
func (c *Cluster) Host() string { return fmt.Sprint("127.0.0.1:", c.port) }

// StartStandby starts a copy of the server, for which each commit then waits.
func (c *Cluster) StartStandby() *Cluster {
	c.t.Helper()
	c.Set("wal_retrieve_retry_interval", "100ms")
	standby := newCluster(c.t)
	standby.must("pg_basebackup", "--dbname", c.URL, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	standby.Start()
	c.Set("synchronous_standby_names", "*")
	return standby
}

// Promote makes a standby take writes.
func (c *Cluster) Promote() {
	c.t.Helper()
	c.must("pg_ctl", "promote", "--wait")
}

// Set changes a setting of the running server, and waits until it is in force.
func (c *Cluster) Set(name, value string) {
	c.t.Helper()
	db := Connect(c.t, c.URL)
	defer db.Close()
	if _, err := db.Exec("ALTER SYSTEM SET ? = ?", bun.Ident(name), value); err != nil {
		c.t.Fatal(err)
	}
	c.must("pg_ctl", "reload")
	for now := "unknown"; now != value; time.Sleep(10 * time.Millisecond) {
		if err := db.QueryRow("SELECT current_setting(?)", name).Scan(&now); err != nil {
			c.t.Fatal(err)
		}
	}
}

// Start starts the server and waits until it takes connections.
func (c *Cluster) Start() {
	c.t.Helper()
	options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories=''", c.port)
	c.must("pg_ctl", "start", "--wait", "--log", filepath.Join(c.dir, "log"), "--options", options)
}

// Crash stops the server with no checkpoint, so that Start must recover from the log.
func (c *Cluster) Crash() {
	c.t.Helper()
	c.must("pg_ctl", "stop", "--mode=immediate")
}

func (c *Cluster) must(program string, args ...string) {
	c.t.Helper()
	if err := c.run(program, args...); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		c.t.Fatalf("%v\n%s", err, log)
	}
}

func (c *Cluster) run(program string, args ...string) error {
	args = append([]string{filepath.Join(c.bin, program), "--pgdata", filepath.Join(c.dir, "data")}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// serverPrograms first looks where Debian keeps them, since its PATH has only some.
func serverPrograms() string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	return ""
}

func giveToServerUser(dir string) error {
	if _, err := exec.LookPath("runuser"); err != nil {
		return err
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		return err
	}
	uid, err := strconv.Atoi(owner.Uid)
	if err != nil {
		return err
	}
	return os.Chown(dir, uid, -1)
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
