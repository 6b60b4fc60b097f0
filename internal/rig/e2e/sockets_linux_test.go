package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

// listeners returns the kernel's line for each socket on which the process waits
// to be called.
func (p *process) listeners() (found []string) {
	proc := fmt.Sprintf("/proc/%d/", p.cmd.Process.Pid)
	descriptors, err := filepath.Glob(proc + "fd/*")
	must(p.t, err)
	own := map[string]bool{}
	for _, fd := range descriptors {
		if target, err := os.Readlink(fd); err == nil { // it may have been closed since
			own[target] = true
		}
	}
	// In each table the fourth column says whether the socket listens.
	for _, table := range []struct {
		name, listening string
		inodeColumn     int
	}{{"tcp", "0A", 9}, {"tcp6", "0A", 9}, {"udp", "07", 9}, {"udp6", "07", 9}, {"unix", "00010000", 6}} {
		text, _ := os.ReadFile(proc + "net/" + table.name) // a kernel may lack IPv6
		for line := range strings.Lines(string(text)) {
			columns := strings.Fields(line)
			if len(columns) > table.inodeColumn && columns[3] == table.listening && own["socket:["+columns[table.inodeColumn]+"]"] {
				found = append(found, table.name+": "+line)
			}
		}
	}
	return found
}

func TestTheWorkerListensOnNoSocket(t *testing.T) {
	t.Parallel()
	press := newTrap(t, "/checkout/place")
	s := newSystem(t, demoshop.Config{OnAnswer: press.hold})
	if got := s.gateway.listeners(); len(got) != 1 {
		t.Fatalf("the search is blind: it finds %q in the gateway", got)
	}
	worker := s.worker()
	s.submit("tea", "tea", 1)
	press.await(t)
	got := worker.listeners()
	press.release()
	s.await("tea", orderqueue.StatusSucceeded)
	if got = append(got, worker.listeners()...); len(got) > 0 {
		t.Errorf("the worker listens on %q", got)
	}
}
