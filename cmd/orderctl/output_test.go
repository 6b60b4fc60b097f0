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
