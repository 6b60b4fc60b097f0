package browser

import (
	"context"
	"errors"
	"net/http"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"
)

// refusedNavigation is a window's attempt to leave the allowed hosts.
type refusedNavigation struct {
	url   string
	cause error
}

func (r *refusedNavigation) Error() string { return "the page was not opened: " + r.cause.Error() }
func (r *refusedNavigation) Unwrap() error { return r.cause }

var errOrderStopped = errors.New("the page tried to send an order without a press, and the request was stopped")

// watchTraffic pauses each navigation and each request from a script until it is
// checked. It listens to the whole browser, so it also covers new windows and
// frames.
func (p *process) watchTraffic(ctx context.Context) error {
	paused := cdp.Events(p.root, p.browser, fetch.RequestPaused)
	p.spawn(func() {
		for request, err := range paused {
			if err != nil {
				// Stop the browser, because its requests can no longer be checked.
				p.cancel()
				return
			}
			p.spawn(func() { p.handle(request) })
		}
	})
	patterns := []*fetch.RequestPattern{{ResourceType: network.ResourceTypeDocument, RequestStage: fetch.RequestStageResponse}}
	for _, kind := range []network.ResourceType{network.ResourceTypeDocument, network.ResourceTypeXHR, network.ResourceTypeFetch, network.ResourceTypePing} {
		patterns = append(patterns, &fetch.RequestPattern{ResourceType: kind})
	}
	if _, err := callBrowser(ctx, p, fetch.Enable, fetch.EnableParams{Patterns: patterns}); err != nil {
		return err
	}
	_, err := callBrowser(ctx, p, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "deny"})
	return err
}

// handle drops the errors of its calls: they mean that the request is gone.
func (p *process) handle(request fetch.EventRequestPaused) {
	t := p.tabOf(target.ID(request.FrameID))
	if request.ResponseStatusCode != 0 || request.ResponseErrorReason != "" {
		if t != nil {
			p.recordAnswer(t, request)
		}
	} else if owner, err := p.checkRequest(t, request); err != nil {
		p.site.cfg.Logger.Warn("a request was stopped", "method", request.Request.Method, "error", err)
		if owner != nil {
			owner.change(func(s *tabState) { s.failure = err })
		}
		_, _ = callBrowser(p.root, p, fetch.FailRequest, fetch.FailRequestParams{RequestID: request.RequestID, ErrorReason: network.ErrorReasonAborted})
		return
	}
	_, _ = callBrowser(p.root, p, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: request.RequestID})
}

// checkRequest returns an error if a request must not be sent, and the tab whose step then fails.
func (p *process) checkRequest(t *tab, request fetch.EventRequestPaused) (*tab, error) {
	site, address := p.site, request.Request.URL
	if request.ResourceType == network.ResourceTypeDocument {
		if owner, err := p.checkNavigation(t, request); err != nil {
			return owner, err
		}
		if t != nil {
			t.change(func(s *tabState) { s.coming = response{url: address, method: request.Request.Method} })
		}
	}
	method := request.Request.Method
	isOrder := site.isOrder(method, address)
	if !isOrder && !isWrite(method) {
		return nil, nil
	}
	if t == nil {
		t = p.tabWithFrame(request.FrameID)
	}
	pressed := t != nil && t.state().pressed
	if isOrder && !p.orderAllowed.Swap(false) {
		if pressed {
			// The page may yet show the answer to its first request.
			return nil, errors.New("the page tried to send its order again")
		}
		return t, errOrderStopped
	}
	if isOrder || pressed || site.hosts.allow(address) {
		p.renewSockets(p.root, func() bool {
			// Only while no other write can be on its way, as that would be cut off.
			first := pressed && request.ResourceType != network.ResourceTypePing && p.firstWriteDue.Swap(false)
			return first || isOrder && t != nil && !t.writingBesides(request.NetworkID)
		})
	}
	return nil, nil
}

func isWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

func (p *process) checkNavigation(t *tab, request fetch.EventRequestPaused) (*tab, error) {
	address := request.Request.URL
	if t == nil {
		window, err := callBrowser(p.root, p, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: target.ID(request.FrameID)})
		if err != nil || window.TargetInfo.Type != "page" {
			return nil, nil //nolint:nilerr // a frame inside a page is no target, and may show any host
		}
		// A window that a page opens has no guard in it.
		t = p.tabOf(window.TargetInfo.OpenerID)
		if t != nil && !t.state().pressed {
			return nil, errors.New("the page opened a new window")
		}
	}
	err := p.site.hosts.checkText(address)
	if err == nil || t != nil && t.state().pressed && p.site.profile.submit.challengeHosts.allow(address) {
		return nil, nil
	}
	return t, &refusedNavigation{address, err}
}

// recordAnswer keeps a page's bytes as served, which the browser would decode.
func (p *process) recordAnswer(t *tab, answer fetch.EventRequestPaused) {
	got := response{url: answer.Request.URL, method: answer.Request.Method, status: int(answer.ResponseStatusCode), header: http.Header{}}
	for _, header := range answer.ResponseHeaders {
		got.header.Add(header.Name, header.Value)
	}
	if got.status != 0 && got.header.Get("Location") == "" {
		body, _ := callBrowser(p.root, p, fetch.GetResponseBody, fetch.GetResponseBodyParams{RequestID: answer.RequestID}) // a page may have none
		got.body = body.Body
	}
	t.change(func(s *tabState) { s.coming = got })
}
