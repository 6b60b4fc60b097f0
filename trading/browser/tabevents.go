package browser

import (
	"fmt"
	"maps"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/orderonce/orderonce/internal/redact"
)

// onEvent runs on chromedp's goroutine, and must make no call.
func (t *tab) onEvent(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, frame := &t.current, cdp.FrameID(t.id)
	switch e := event.(type) {
	case *runtime.EventExecutionContextCreated:
		t.onWorld(e.Context)
	case *runtime.EventExecutionContextDestroyed:
		maps.DeleteFunc(t.frames, func(_ cdp.FrameID, w worlds) bool { return w.page == e.ExecutionContextUniqueID })
	case *runtime.EventExecutionContextsCleared:
		s.ownWorld, s.pageWorld = "", ""
		clear(t.frames)
	case *network.EventRequestWillBeSent:
		t.onRequest(e, e.FrameID == frame)
	case *network.EventResponseReceived:
		t.onResponse(e)
	case *network.EventLoadingFinished:
		t.onRequestEnd(e.RequestID, false)
	case *network.EventLoadingFailed:
		if !e.Canceled {
			t.noteServed(e.RequestID, false)
		}
		t.onRequestEnd(e.RequestID, true)
		t.onFailure(e)
	case *page.EventFrameNavigated:
		if e.Frame.ID == frame {
			s.shown, s.navigation, s.busyAt, s.html = s.coming, "", time.Now(), nil
			s.documents++
			s.freshAt, s.dismissals = s.busyAt, 0
			clear(t.requests)
			clear(t.requestCounts)
		}
		t.forgetRequests(e.Frame.ID)
	case *page.EventFrameDetached:
		t.forgetRequests(e.FrameID)
	case *page.EventJavascriptDialogOpening:
		t.onDialog(e)
	case *page.EventJavascriptDialogClosed:
		s.dialogOpen, s.busyAt = false, time.Now()
	case *inspector.EventTargetCrashed:
		s.gone = true
		t.interruptCalls()
	}
}

func (t *tab) onFailure(e *network.EventLoadingFailed) {
	s := &t.current
	if e.RequestID != s.navigation {
		return
	}
	// An error's status with no body is drawn as the browser's own page, and is judged by that status.
	if e.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return
	}
	s.navigation = ""
	if !e.Canceled && s.failure == nil {
		s.failure = fmt.Errorf("%s %s failed: %s", s.coming.method, publicURL(s.coming.url), e.ErrorText)
	}
}

func (t *tab) onDialog(e *page.EventJavascriptDialogOpening) {
	s, leaving := &t.current, e.Type == page.DialogTypeBeforeunload
	if e.Type == page.DialogTypeConfirm && s.expectedBox != nil && s.expectedBox.MatchString(normalizeText(e.Message)) {
		s.expectedBox = nil
		t.answerDialog(true)
		return
	}
	s.dialogOpen = true
	t.interruptCalls()
	if !leaving {
		s.dialog = fmt.Sprintf("%s box %q", e.Type, redact.Links(e.Message))
	}
	if !s.pressed {
		t.answerDialog(leaving || s.confirming)
	}
}

func (t *tab) answerDialog(yes bool) {
	answer := page.HandleJavaScriptDialogParams{Accept: yes}
	t.process.spawn(func() {
		_, _ = cdp.Call(t.process.root, t.target, page.HandleJavaScriptDialog, answer) // a person may have answered first
	})
}
