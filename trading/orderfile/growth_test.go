package orderfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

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
	file, err := os.Create(filepath.Join(t.TempDir(), "orders.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(maxFileBytes + 1); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = Config{}.readText(file)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errFileTooLarge) || allocated > maxFileBytes/4 {
		t.Errorf("got %v, after %d bytes were allocated", err, allocated)
	}
}
