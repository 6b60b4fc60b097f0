package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/orderqueue"
)

// screen prints results to out, and everything else to notes. No text reaches
// either without passing display.Printable, since intents and reports are other people's.
type screen struct {
	out, notes io.Writer
	json       bool
	zone       *time.Location
	// err is the first failed write, so that a full disk is not taken for success.
	err error
}

// show prints value as JSON, or else calls forPeople.
func (s *screen) show(value any, forPeople func()) error {
	if !s.json {
		forPeople()
		return s.err
	}
	text, err := display.JSON(value)
	if err != nil {
		return err
	}
	s.write(text)
	return s.err
}

func (s *screen) write(line string) {
	if s.err == nil {
		_, s.err = fmt.Fprintln(s.out, line)
	}
}

func (s *screen) printf(format string, args ...any) {
	s.write(display.Printable(fmt.Sprintf(format, args...)))
}

func (s *screen) notef(format string, args ...any) {
	fmt.Fprintln(s.notes, display.Printable(fmt.Sprintf(format, args...)))
}

func (s *screen) table(header string, rows [][]string) {
	for _, line := range display.Table(strings.Fields(header), rows) {
		s.write(line)
	}
}

// fields prints each label and value whose value is not empty.
func (s *screen) fields(labelsAndValues ...string) {
	var rows [][]string
	for i := 0; i < len(labelsAndValues); i += 2 {
		if labelsAndValues[i+1] != "" {
			rows = append(rows, labelsAndValues[i:i+2])
		}
	}
	s.table("", rows)
}

// showPage prints a list, and says so if it is only a part.
func showPage[T any](s *screen, page orderqueue.Page[T], noun, header string, row func(T) []string) error {
	return s.show(page, func() {
		if len(page.Items) == 0 {
			s.printf("No %s.", noun)
			return
		}
		s.table(header, rowsOf(page.Items, row))
		if page.Total > len(page.Items) {
			s.notef("These are the newest %d of %d %s; --limit shows more.", len(page.Items), page.Total, noun)
		}
	})
}

func rowsOf[T any](items []T, row func(T) []string) [][]string {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

func (s *screen) time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(s.zone).Format("2006-01-02 15:04:05 MST")
}

func reason(code orderqueue.Reason) string {
	return textIf(code != 0, fmt.Sprintf("%d %s", code, code))
}

// cause joins a code and its detail, which often starts with the code's own words.
func cause(code orderqueue.Reason, detail string) string {
	return join(": ", reason(code), strings.TrimPrefix(detail, textIf(code != 0, code.String()+": ")))
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) (joined string) {
	for _, part := range parts {
		joined += textIf(joined != "" && part != "", separator) + part
	}
	return joined
}

// progress tells of work that lasts: on one line in a terminal, and on a new
// line now and then in a log.
type progress struct {
	w        io.Writer
	verb     string
	terminal bool
	due      time.Time
	shown    int
}

func (s *screen) progress(verb string) *progress {
	p := &progress{w: s.notes, verb: verb, due: time.Now().Add(time.Second)}
	if file, ok := s.notes.(*os.File); ok {
		info, err := file.Stat()
		p.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	return p
}

func (p *progress) show(done, total int) {
	if time.Now().Before(p.due) {
		return
	}
	line, gap := fmt.Sprintf("%s %d of %d", p.verb, done, total), 5*time.Second
	if p.terminal {
		p.shown, gap = len(line), 100*time.Millisecond
		fmt.Fprint(p.w, "\r", line)
	} else {
		fmt.Fprintln(p.w, line)
	}
	p.due = time.Now().Add(gap)
}

func (p *progress) end() {
	if p.shown > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.shown, "")
	}
}
