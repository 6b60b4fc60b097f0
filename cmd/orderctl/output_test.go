package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTablesLineUpJapanese(t *testing.T) {
	var out strings.Builder
	(&screen{out: &out}).table("NAME N", [][]string{{"東京の店", "1"}, {"ｶﾅ", "2"}, {"か\u3099", ""}})
	if want := "NAME      N\n東京の店  1\nｶﾅ        2\nか\u3099        -\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestOnlyCellsThatASpreadsheetWouldRunOrChangeAreMarked(t *testing.T) {
	for _, cell := range []string{
		"=1+1", " =1", "＝1", "\u3000+1", "\u200b=1", "-2", "@SUM(A1)", "'x", "#N/A", "TRUE", "007", "１２３", "12345678901234567890", "1e5", "12E-3",
		"1-2", "2026-08-01", "2026-08-01T10:00:00", "1/2", "MAR1", "1-Sept", "10:30 PM", "8月1日", "R8.8.1", "¥1,000", "(5)", "50%",
	} {
		if !reinterpreted(cell) {
			t.Errorf("%q is not marked", cell)
		}
	}
	for _, cell := range []string{"", "213310-20260831-0123456789", "order-1e5f", "t-1", "赤", "may", "a=b", "https://example.com/1", "USD"} {
		if reinterpreted(cell) {
			t.Errorf("%q is marked", cell)
		}
	}
	s := newSheet("a", false)
	s.texts("\t=1", "a;=1\r\n=2")
	s.values("=1", "1.50")
	s.endRow()
	if want := "\uFEFFa\r\n" + `"\t=1","a;=1\r\n=2","'=1",1.50` + "\r\n"; s.String() != want {
		t.Errorf("got %q, want %q", s, want)
	}
}

func TestProgressShowsOnlyOnLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes strings.Builder
		progress := (&screen{notes: &notes}).progress("submitted")
		for done := range 8 {
			progress.show(done, 8)
			time.Sleep(time.Second)
		}
		progress.end()
		if want := "submitted 1 of 8\nsubmitted 6 of 8\n"; notes.String() != want {
			t.Errorf("got %q, want %q", &notes, want)
		}
	})
}
