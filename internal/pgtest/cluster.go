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
	bin := serverPrograms()
	if bin == "" || runtime.GOOS == "windows" {
		skip(t, "this test needs PostgreSQL's initdb and pg_ctl, on a Unix system")
	}
	// Not t.TempDir, whose parent the server's user could not enter.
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

	c := &Cluster{t: t, bin: bin, dir: dir, port: freePort(t)}
	c.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", c.port)
	c.must("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
	t.Cleanup(func() { _ = c.run("pg_ctl", "stop", "--mode=immediate") }) // it may be down already
	c.Start()
	return c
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

// serverPrograms also looks where Debian keeps them, which is not on the PATH.
func serverPrograms() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return ""
}

func giveToServerUser(dir string) error {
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
