package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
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
		if err := rows.add(&task, []byte(rowOf(second))); err != nil {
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

func TestCheckingAnOrderTakesFewAllocations(t *testing.T) {
	var b batch
	order := entry{body: []byte(`{"task_id":"a","site":"shop","intent":{"item_url":"https://shop.example/tea","max_total_yen":1000}}`)}
	allocations := testing.AllocsPerRun(10, func() {
		if _, err := b.check(order); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 300 {
		t.Errorf("it took %v", allocations)
	}
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := writeFile(t, "")
	if err := os.Truncate(path, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readText(path, nil, "")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errFileTooLarge) || allocated > maxFileBytes/4 {
		t.Errorf("got %v, after %d bytes were allocated", err, allocated)
	}
}
