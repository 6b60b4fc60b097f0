package notify_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/notify"
)

const consoleURL = "https://orders.example/console/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// gateway is a queue, a database and a log, on which notifiers come and go.
type gateway struct {
	*testing.T
	q  *orderqueue.Queue
	db *bun.DB

	mu  sync.Mutex
	log bytes.Buffer
}

func newGateway(t *testing.T) *gateway {
	db := must(sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "gateway.db")))
	t.Cleanup(func() { db.Close() })
	return gatewayOn(t, db)
}

func newPostgresGateway(t *testing.T) *gateway { return gatewayOn(t, pgtest.Open(t)) }

func gatewayOn(t *testing.T, db *bun.DB) *gateway {
	return &gateway{T: t, db: db, q: must(orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{}))}
}

func (g *gateway) Write(line []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(line)
}

// waitForLog returns the log once it has the text that often.
func (g *gateway) waitForLog(text string, times int) string {
	g.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		g.mu.Lock()
		log := g.log.String()
		g.mu.Unlock()
		if strings.Count(log, text) >= times {
			return log
		}
		if time.Now().After(deadline) {
			g.Fatalf("the log lacks %q:\n%s", text, log)
		}
	}
}

func (g *gateway) start(queue notify.Queue, urls ...string) (n *notify.Notifier, stop func()) {
	n = must(notify.New(g.Context(), queue, g.db, notify.Config{
		URLs: urls, ConsoleURL: consoleURL, Gather: 5 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(g, nil)),
	}))
	ctx, cancel := context.WithCancel(g.Context())
	var running sync.WaitGroup
	running.Go(func() { must(0, n.Run(ctx)) })
	stop = func() { cancel(); running.Wait() }
	g.Cleanup(stop)
	return n, stop
}

// doubt leaves a task that has had its permit to a person.
func (g *gateway) doubt(id, intent, detail string) {
	ctx, c := g.Context(), orderqueue.Claim{TaskID: id, WorkerID: "w", ClaimID: id}
	must(g.q.Submit(ctx, orderqueue.Request{ID: id, Site: "acme", Intent: json.RawMessage(intent)}))
	must(g.q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: c.WorkerID, ClaimID: c.ClaimID}))
	must(g.q.Permit(ctx, orderqueue.PermitRequest{Claim: c, RequestID: "r"}))
	must(g.q.Report(ctx, orderqueue.Report{Claim: c, Outcome: orderqueue.StatusNeedsHuman, Facts: orderqueue.Facts{Detail: detail}}))
}

func (g *gateway) raise(kind orderqueue.AlertKind, subject string) orderqueue.Alert {
	return must(g.q.Raise(g.Context(), orderqueue.Notice{Kind: kind, Subject: subject, Message: "About " + subject + "."}))
}

// inbox is a service on loopback.
type inbox struct {
	t        *testing.T
	address  string
	messages chan string
	down     atomic.Bool
}

func (b *inbox) next(texts ...string) string {
	b.t.Helper()
	select {
	case message := <-b.messages:
		for _, text := range texts {
			if !strings.Contains(message, text) {
				b.t.Fatalf("the message lacks %q:\n%s", text, message)
			}
		}
		return message
	case <-time.After(time.Minute):
		b.t.Fatal("no message came")
		return ""
	}
}

func newChat(t *testing.T) *inbox {
	b := &inbox{t: t, messages: make(chan string, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		b.messages <- string(must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(server.Close)
	b.address = server.Listener.Addr().String()
	return b
}

func (b *inbox) url() string { return "generic+http://" + b.address + "/hook" }

// listen serves each connection to a new port with talk.
func listen(t *testing.T, talk func(*textproto.Conn)) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				talk(textproto.NewConn(conn))
			}()
		}
	}()
	return listener.Addr().String()
}

func newMailServer(t *testing.T) *inbox {
	b := &inbox{t: t, messages: make(chan string, 100)}
	b.address = listen(t, func(c *textproto.Conn) {
		for reply := "220 ready"; c.PrintfLine("%s", reply) == nil; {
			line, err := c.ReadLine()
			switch {
			case err != nil:
				return
			case line == "DATA":
				_ = c.PrintfLine("354 go on")
				mail, _ := c.ReadDotBytes()
				b.messages <- string(mail)
				reply = "250 taken"
			case line == "QUIT":
				reply = "221 bye"
			default:
				reply = "250 fine"
			}
		}
	})
	return b
}
