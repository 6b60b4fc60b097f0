package browser

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
)

// pollAfter is how often a page may ask for the same thing before that is taken for a poll.
const pollAfter = 2

var digits = regexp.MustCompile(`\d+`)

// request is one in flight that may change the page. Images, beacons and event
// streams do not, nor do those that the profile says never end.
type request struct {
	url   string
	frame cdp.FrameID
	write bool
	// toShop is true for one to an allowed host.
	toShop bool
	poll   bool
}

// onRequest records a request that the page sends. Like the other event handlers, it
// is called with t.mu held.
func (t *tab) onRequest(e *network.EventRequestWillBeSent, mainFrame bool) {
	s, address := &t.current, e.Request.URL
	isOrder := t.site.isOrder(e.Request.Method, address)
	r := request{
		url: address, frame: e.FrameID, write: isOrder || isWrite(e.Request.Method),
		// A worker's script has no loader, and its end is not told to the page.
		toShop: t.site.hosts.allow(address) && e.LoaderID != "",
	}
	switch isDocument := e.Type == network.ResourceTypeDocument; {
	case isDocument && mainFrame:
		s.navigation = e.RequestID
		s.sent++
		t.interruptCalls()
	case !isOrder && t.site.pageRules().neverEnds(address):
		return
	case isDocument && r.toShop, e.Type == network.ResourceTypeXHR, e.Type == network.ResourceTypeFetch:
		if r.write {
			s.sent++
		}
	case e.Type != network.ResourceTypeScript:
		return
	}
	// A poll differs from the last one only in a counter, a time or a token.
	kind := digits.ReplaceAllString(publicURL(address), "")
	t.requestCounts[kind]++
	r.poll = t.requestCounts[kind] > pollAfter
	// A redirect turns a write into a read of the same id.
	r.write = r.write || t.requests[e.RequestID].write
	s.busyAt, t.requests[e.RequestID] = time.Now(), r
}

func (t *tab) onResponse(e *network.EventResponseReceived) {
	r := t.requests[e.RequestID]
	failed := e.Response.Status >= http.StatusInternalServerError
	t.current.writeFailed = t.current.writeFailed || failed && r.write
	turnedAway := slices.Contains([]int64{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, e.Response.Status)
	// A write that the shop turns away has had its answer.
	t.noteServed(e.RequestID, !failed && (r.write || !turnedAway))
	// A fetch whose body is never read never finishes. So it counts as ended here, and
	// script/pending.js reports the bodies that the page is still reading.
	awaitsBody := e.Type == network.ResourceTypeScript || e.Type == network.ResourceTypeXHR && r.toShop && e.Response.MimeType != "text/event-stream"
	if !awaitsBody {
		t.onRequestEnd(e.RequestID, failed)
	}
}

func (t *tab) onRequestEnd(id network.RequestID, failed bool) {
	r, ok := t.requests[id]
	if !ok {
		return
	}
	delete(t.requests, id)
	t.current.busyAt = time.Now()
	t.current.writeFailed = t.current.writeFailed || failed && r.write
	if r.toShop && !r.poll {
		t.current.freshAt = t.current.busyAt
	}
}

// noteServed records how a request to the shop ended. A second try makes up for the first.
func (t *tab) noteServed(id network.RequestID, served bool) {
	r, s := t.requests[id], &t.current
	if !r.toShop {
		return
	}
	s.unserved = slices.DeleteFunc(slices.Clone(s.unserved), func(address string) bool { return address == r.url })
	if !served {
		s.unserved = append(s.unserved, r.url)
	}
}

// checkNoneFailed returns "not yet" if the page lacks some of its data. Its "no order" may then be a guess.
func (t *tab) checkNoneFailed() error {
	if unserved := t.state().unserved; len(unserved) > 0 {
		return notYet("the page shows no order, but its request for %s failed; if that does not matter, name it under never_ending in the site profile", publicURL(unserved[0]))
	}
	return nil
}

// forgetRequests drops those of a frame's document that is gone.
func (t *tab) forgetRequests(frame cdp.FrameID) {
	maps.DeleteFunc(t.requests, func(_ network.RequestID, r request) bool { return r.frame == frame })
}

// inFlight returns the addresses of the open requests that pass a test.
func (t *tab) inFlight(test func(network.RequestID, request) bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var addresses []string
	for id, r := range t.requests {
		if test(id, r) {
			addresses = append(addresses, publicURL(r.url))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// openShopRequests lists what the page is fetching from the shop.
func (t *tab) openShopRequests() []string {
	navigation := t.state().navigation
	return t.inFlight(func(id network.RequestID, r request) bool { return r.toShop && id != navigation })
}

// writing reports whether a write is in flight.
func (t *tab) writing() bool { return t.writingBesides("") }

func (t *tab) writingBesides(own network.RequestID) bool {
	return len(t.inFlight(func(id network.RequestID, r request) bool { return r.write && id != own })) > 0
}

// idleFor is how long the page has had no traffic.
func (t *tab) idleFor() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.requests) > 0 || t.current.navigation != "" {
		return 0
	}
	return time.Since(t.current.busyAt)
}
