package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// inbox handles each event once, here by printing it. A real one would be a table
// with the id as its key, written in the same transaction as the event's effect.
type inbox struct {
	cursorPath string
	out        io.Writer

	mu      sync.Mutex
	handled *os.File
	seen    map[string]bool
}

func openInbox(dir string, out io.Writer) (*inbox, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	handled, err := os.OpenFile(filepath.Join(dir, "handled"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	box := &inbox{cursorPath: filepath.Join(dir, "cursor"), out: out, handled: handled, seen: map[string]bool{}}
	ids, err := io.ReadAll(handled)
	if err != nil {
		box.close()
		return nil, err
	}
	for _, id := range strings.Fields(string(ids)) {
		box.seen[id] = true
	}
	return box, nil
}

func (b *inbox) close() { b.handled.Close() }

func (b *inbox) handle(event orderqueue.Event, source string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	id := webhook.MessageID(event) // the same as a delivery's webhook-id
	if b.seen[id] {
		return nil
	}
	about := event.TaskID
	if alert := event.Data.Alert; alert != nil {
		about = fmt.Sprintf("%s %q", alert.Kind, alert.Message)
	}
	if _, err := fmt.Fprintf(b.out, "%d %s %s (%s)\n", event.Seq, event.Type, about, source); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(b.handled, id); err != nil {
		return err
	}
	b.seen[id] = true
	return b.handled.Sync()
}

// cursor is 0 if the file is missing or damaged, which only costs a second reading.
func (b *inbox) cursor() int64 {
	text, _ := os.ReadFile(b.cursorPath)
	seq, _ := strconv.ParseInt(string(text), 10, 64)
	return seq
}

func (b *inbox) saveCursor(seq int64) error {
	return os.WriteFile(b.cursorPath, strconv.AppendInt(nil, seq, 10), 0o600)
}
