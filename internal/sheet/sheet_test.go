package sheet

import "testing"

func TestOnlyCellsThatASpreadsheetWouldRunOrChangeAreMarked(t *testing.T) {
	for _, cell := range []string{
		"=1+1", " =1", "＝1", "\u3000+1", "\u200b=1", "-2", "@SUM(A1)", "'x", "#N/A", "TRUE", "007", "１２３", "12345678901234567890", "1e5", "12E-3",
		"1-2", "2026-08-01", "2026-08-01T10:00:00", "1/2", "MAR1", "1-Sept", "10:30 PM", "8月1日", "R8.8.1", "¥1,000", "(5)", "50%",
	} {
		if !Reinterpreted(cell) {
			t.Errorf("%q is not marked", cell)
		}
	}
	for _, cell := range []string{"", "213310-20260831-0123456789", "order-1e5f", "t-1", "赤", "may", "a=b", "https://example.com/1", "USD"} {
		if Reinterpreted(cell) {
			t.Errorf("%q is marked", cell)
		}
	}
	var row Row
	row.Texts("\t=1", "a;=1\r\n=2")
	row.Values("=1", "1.50")
	if got, want := row.End(), `"\t=1","a;=1\r\n=2","'=1",1.50`+"\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
