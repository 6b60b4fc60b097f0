package browser

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTheBrowserListensOnNoPortAndTheSiteOpensNone(t *testing.T) {
	// Not parallel: other tests open ports for their shops.
	before := ports(t, os.Getpid())
	rig := borrowDemo(t)
	c, _ := confirmed(t, rig.site, rig.intent("tea"))

	family := descendants(t, c.process.browser.Process().Pid)
	if len(family) < 3 {
		t.Fatalf("found only the processes %v of the browser", family)
	}
	if open := ports(t, family...); len(open) > 0 {
		t.Errorf("the browser listens on %v", open)
	}
	shop, err := url.Parse(rig.shop.URL())
	must(t, err)
	_, port, _ := net.SplitHostPort(shop.Host)
	// Finding the shop's own port shows that the search works.
	want := slices.Concat(before, []string{"tcp/" + port})
	slices.Sort(want)
	if got := ports(t, os.Getpid()); !slices.Equal(got, slices.Compact(want)) {
		t.Errorf("this process listens on %v, want just the shop's ports %v", got, want)
	}
}

func descendants(t *testing.T, root int) []int {
	t.Helper()
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	must(t, err)
	children := map[int][]int{}
	for _, path := range stats {
		if stat, err := os.ReadFile(path); err == nil {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(strings.Fields(string(stat[strings.LastIndex(string(stat), ")"):]))[2])
			children[parent] = append(children[parent], pid)
		}
	}
	family := []int{root}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}

// ports returns the TCP ports that the processes listen on, and their UDP ports that any peer can reach.
func ports(t *testing.T, pids ...int) []string {
	t.Helper()
	held := map[string]bool{}
	for _, pid := range pids {
		files, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
		for _, file := range files {
			if link, err := os.Readlink(file); err == nil {
				held[link] = true
			}
		}
	}
	var open []string
	for table, listening := range map[string]string{"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"} {
		text, _ := os.ReadFile("/proc/net/" + table) // a machine may have no IPv6
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > 9 && f[3] == listening && held["socket:["+f[9]+"]"] {
				port, _ := strconv.ParseUint(f[1][strings.LastIndex(f[1], ":")+1:], 16, 16)
				open = append(open, table+"/"+strconv.FormatUint(port, 10))
			}
		}
	}
	slices.Sort(open)
	return open
}
