package trading

import (
	"encoding/json"
	"testing"
	"time"
)

func FuzzQueryParams(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[]`, `{"since":"2026-08-01","max_pages":3}`, `{"since":"0000-01-01"}`, `{"since":"9999-12-31T23:59:59-09:00"}`,
		`{"max_pages":1e1}`, `{"max_pages":1.0e2}`, `{"order_number":" a "}`, `{"order_number":null}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		since, pages, listErr := parseOrderListParams(raw, 3, time.UTC)
		if _, err := json.Marshal(since); listErr == nil && (err != nil || pages < 1 || pages > maxQueryPages) {
			t.Errorf("since %v (%v), %d pages", since, err, pages)
		}
		number, textErr := parseOneTextParam(raw, "order_number")
		if (number == "") == (textErr == nil) {
			t.Errorf("order_number = %q, %v", number, textErr)
		}
		for _, err := range []error{listErr, textErr} {
			if err != nil && queryReason(err) != 5101 {
				t.Errorf("%v has code %d", err, queryReason(err))
			}
		}
	})
}
