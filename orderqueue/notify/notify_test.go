package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/notify"
)

const tea = `{"item_url": "https://shop.example/tea"}`

func TestAMailSaysWhatHappenedWhetherAnOrderMayExistAndWhere(t *testing.T) {
	g, server := newGateway(t), newMailServer(t)
	g.doubt("po:1", tea, "the shop answered 502 at 2026-07-27T03:00:00Z\r\n.\r\nBcc: x@example.com\r\nSubject: paid")
	g.start(g.q, "smtp://"+server.address+"/?from=gateway@example.com&to=ops@example.com")
	got := server.next("po:1 at acme: needs a person. An order may exist.", "It says: the shop answered 502 at 2026-07-27 12:00:00 JST . Bcc",
		"choose “Confirm it”", consoleURL+"task?id=po%3A1")
	header := must(mail.ReadMessage(strings.NewReader(got))).Header
	if header.Get("Subject") != "orderonce: needs a person" || header.Get("To") != "ops@example.com" || header.Get("Bcc") != "" {
		t.Errorf("the header is %v", header)
	}
}

func TestAPayoutAndAHeldTaskAreToldInTheirOwnWords(t *testing.T) {
	g, chat := newGateway(t), newChat(t)
	g.doubt("pay-1", `{"iban": "DE89"}`, "the bank timed out")
	must(g.q.Submit(t.Context(), orderqueue.Request{
		ID: "pay-2", Site: "acme", Intent: json.RawMessage(`{}`), Hold: &orderqueue.Hold{RequestedBy: "ann", Reason: "a new payee"},
	}))
	g.start(g.q, chat.url())
	got := chat.next("2 things need a person", "It may have been done", "pay-2 at acme: waits for approval", "ann asks", "a new payee")
	for _, word := range []string{"shop", "buy", "An order", "DE89"} {
		if strings.Contains(got, word) {
			t.Errorf("it says %q:\n%s", word, got)
		}
	}
}

func TestANewVerdictOnATaskIsToldToo(t *testing.T) {
	g, chat := newGateway(t), newChat(t)
	g.doubt("po-1", tea, "the history shows no order")
	g.start(g.q, chat.url())
	chat.next("choose “Release it”")
	must(g.q.Report(t.Context(), orderqueue.Report{
		Claim: orderqueue.Claim{TaskID: "po-1", WorkerID: "w", ClaimID: "po-1"}, Outcome: orderqueue.StatusNeedsHuman, SuspectOrders: []string{"N-7"},
	}))
	chat.next("N-7", "A release may buy it twice")
}

func TestAShopsTextCannotMentionLinkOrFormat(t *testing.T) {
	g, chat := newGateway(t), newChat(t)
	g.doubt("po_1", tea, "<!channel> @everyone [pay](https://evil.example) <b>*now*</b> _x_ `y` &lt;\nNext: release \u202eit "+strings.Repeat("長", 900))
	g.start(g.q, chat.url())
	got := strings.Replace(chat.next("po_1 at acme", "everyone", "長…"), consoleURL+"task?id=po_1", "", 1)
	if strings.ContainsAny(got, "<>@[]*`&\u202e") || strings.Contains(got, "://") || strings.Contains(got, " _") || strings.Count(got, "\nNext:") != 1 {
		t.Errorf("the message is:\n%s", got)
	}
}

// trickle raises more alerts before each of the first readings.
type trickle struct {
	*orderqueue.Queue
	g        *gateway
	readings int
}

func (q *trickle) List(ctx context.Context, f orderqueue.Filter) (orderqueue.Page[orderqueue.Task], error) {
	for i := range 200 {
		if q.readings < 3 {
			q.g.raise(orderqueue.AlertWorkerNotReady, fmt.Sprint("w", q.readings, "-", i))
		}
	}
	if q.readings == 2 {
		q.g.raise(orderqueue.AlertDuplicateOrder, "gone")
	}
	q.readings++
	return q.Queue.List(ctx, f)
}

func TestABurstIsOneShortMessageWithTheWorstFirst(t *testing.T) {
	g, chat := newGateway(t), newChat(t)
	g.raise(orderqueue.AlertFXStale, "USD")
	g.start(&trickle{Queue: g.q, g: g}, chat.url())
	got := chat.next("602 things need a person\n\nduplicate order\nAbout gone.", "Not shown here: worker not ready (")
	if len(got) > 8000 {
		t.Errorf("the message has %d bytes", len(got))
	}
	g.raise(orderqueue.AlertOrphanOrder, "N-9")
	chat.next("orderonce: orphan order")
}

func TestARestartLosesNothingAndRepeatsNothing(t *testing.T) {
	g, chat := newGateway(t), newChat(t)
	told := g.raise(orderqueue.AlertOrphanOrder, "N-1")
	_, stop := g.start(g.q, chat.url())
	chat.next("N-1")
	g.waitForLog("sent a notification", 1)

	chat.down.Store(true)
	g.raise(orderqueue.AlertOrphanOrder, "N-2")
	g.waitForLog("502 Bad Gateway", 1)
	stop()
	must(g.q.Acknowledge(t.Context(), g.raise(orderqueue.AlertOrphanOrder, "settled").ID))
	g.raise(orderqueue.AlertOrphanOrder, "N-3")
	chat = newChat(t)
	_, stop = g.start(g.q, chat.url())
	chat.next("2 things", "N-2", "N-3")

	must(g.q.Acknowledge(t.Context(), told.ID))
	g.raise(orderqueue.AlertOrphanOrder, "N-4")
	chat.next("orderonce: orphan order", "N-4")
	g.waitForLog("sent a notification", 3)
	stop()
	if rows := must(g.db.NewSelect().Table("notify_told").Count(t.Context())); rows != 3 {
		t.Errorf("%d rows are kept for 3 open alerts", rows)
	}
}

func TestTwoGatewaysOnOneDatabaseSendEachAlertOnce(t *testing.T) {
	for name, newGateway := range map[string]func(*testing.T) *gateway{"SQLite": newGateway, "PostgreSQL": newPostgresGateway} {
		t.Run(name, func(t *testing.T) {
			g, chat := newGateway(t), newChat(t)
			g.start(g.q, chat.url())
			g.start(g.q, chat.url())
			for i := range 8 {
				g.raise(orderqueue.AlertOrphanOrder, fmt.Sprint("N-", i))
				chat.next("orderonce: orphan order", fmt.Sprint("N-", i))
			}
		})
	}
}

func TestAServiceThatHangsDelaysNoOtherAndNoShutdown(t *testing.T) {
	g, chat, called := newGateway(t), newChat(t), make(chan bool, 10)
	silent := listen(t, func(*textproto.Conn) { called <- true; <-t.Context().Done() })
	_, stop := g.start(g.q, "smtp://"+silent+"/?from=a@example.com&to=b@example.com", chat.url())
	g.doubt("po-1", tea, "")
	chat.next("po-1")
	<-called
	g.doubt("po-2", tea, "")
	chat.next("po-2")
	stop()
	if log := g.waitForLog("sent a notification", 1); strings.Contains(log, "no answer") {
		t.Errorf("it waited for the timeout:\n%s", log)
	}

	err := notify.SendTest(t.Context(), notify.Config{URLs: []string{"generic+http://" + silent}, Timeout: time.Millisecond})
	if err == nil || !strings.Contains(err.Error(), "service 1-generic: no answer within 1ms") {
		t.Errorf("the test message gives %v", err)
	}
}

func TestNoPartOfAURLReachesTheLogOrAnError(t *testing.T) {
	g := newGateway(t)
	hangsUp := listen(t, func(*textproto.Conn) {})
	echoes := listen(t, func(c *textproto.Conn) {
		line, _ := c.ReadLine()
		_ = c.PrintfLine("HTTP/1.1 403 %s\r\nConnection: close\r\nContent-Length: 0\r\n", line)
		_, _ = io.Copy(io.Discard, c.R)
	})
	cfg := notify.Config{URLs: []string{
		"generic+http://sesame1:sesame%2F2@" + hangsUp + "/hooks/sesame3?key=sesame4&@Authorization=sesame5",
		"generic+http://" + echoes + "/hooks/sesame%206?key=sesame%2B7",
		"smtp://sesame8:sesame9@" + hangsUp + "/?from=a@example.com&to=b@example.com",
		"gotify://" + hangsUp + "/Asesame01234567?disabletls=yes",
		"ntfy://:sesame10@" + hangsUp + "/sesame11?scheme=http",
	}}
	g.raise(orderqueue.AlertOrphanOrder, "N-1")
	n, stop := g.start(g.q, cfg.URLs...)
	for _, name := range []string{"1-generic", "2-generic: ", "3-smtp", "4-gotify", "5-ntfy"} {
		g.waitForLog("service "+name, 1)
	}
	stop()
	shown := fmt.Sprint(g.waitForLog("403 POST", 1), n.Routines(), notify.SendTest(t.Context(), cfg), cfg)

	for _, bad := range []string{
		"sesame", "https://chat.example/sesame", "sesame://x", "smtp://u:sesame#1@host", "smtp://u:sesame%zz@host", "smtp://u:sesame@host/",
		"slack://sesame@channel", "telegram://sesame@telegram", "discord://sesame", "teams://sesame", "zulip://sesame",
	} {
		err := notify.Config{URLs: []string{bad}}.Validate()
		if err == nil {
			t.Errorf("%s is taken", bad)
		}
		shown += fmt.Sprintln(err)
	}
	if strings.Contains(strings.ToLower(shown), "sesame") {
		t.Errorf("a secret is shown:\n%s", shown)
	}
}
