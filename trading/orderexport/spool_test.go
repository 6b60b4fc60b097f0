package orderexport

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestALargeExportIsSortedWithoutBeingHeldInMemory(t *testing.T) {
	const orders = 300
	var rows spool
	defer rows.close()
	rowOf := func(second int) string { return fmt.Sprint(second, strings.Repeat(" ", 40_000)) }
	for i := range orders {
		second := i * 7 % orders
		task := orderqueue.Task{Seq: int64(i), Facts: orderqueue.Facts{OrderedAt: time.Unix(int64(second), 0)}}
		if err := rows.add(&task, rowOf(second)); err != nil {
			t.Fatal(err)
		}
	}
	if cap(rows.recent) > 3*spoolMemory/2 {
		t.Errorf("%d bytes were held", cap(rows.recent))
	}
	var want []string
	for second := range orders {
		want = append(want, rowOf(second))
	}
	var got bytes.Buffer
	if err := rows.writeTo(&got, "[", ",", "]"); err != nil || got.String() != "["+strings.Join(want, ",")+"]" {
		t.Errorf("the rows did not come back whole and in order: %v", err)
	}
}
