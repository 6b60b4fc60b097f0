package ordersql_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// unaware is a store that does not know TaskQuery.IDContains.
type (
	unaware       struct{ orderqueue.Store }
	unawareReader struct{ orderqueue.Reader }
)

func (s unaware) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	return s.Store.View(ctx, func(r orderqueue.Reader) error { return fn(unawareReader{r}) })
}

func (r unawareReader) Tasks(q orderqueue.TaskQuery) ([]orderqueue.Record, error) {
	q.IDContains = ""
	return r.Reader.Tasks(q)
}

func (r unawareReader) CountTasks(q orderqueue.TaskQuery) (int, error) {
	q.IDContains = ""
	return r.Reader.CountTasks(q)
}

func TestASearchFindsPartOfAnIDOnAnyStore(t *testing.T) {
	sqlite := must(ordersql.Open(t.Context(), filepath.Join(t.TempDir(), "gateway.db")))
	defer sqlite.Close()
	for name, store := range map[string]orderqueue.Store{
		"SQLite": sqlite, "memory": orderqueue.NewMemoryStore(), "unaware": unaware{orderqueue.NewMemoryStore()},
	} {
		q := must(orderqueue.New(store, orderqueue.Config{}))
		for _, id := range []string{"PO_7", "po-7", "Po_70", "x", "y", "z"} {
			must(q.Submit(t.Context(), orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{}`)}))
		}
		for part, want := range map[string]string{"O_7": "Po_70 PO_7", "7": "Po_70 po-7", "-": "po-7", "%": "", "\x00": ""} {
			var got []string
			for _, task := range must(q.SearchByID(t.Context(), part, orderqueue.Filter{Paging: orderqueue.Paging{Limit: 2}})) {
				got = append(got, task.ID)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: %q finds %q, want %s", name, part, got, want)
			}
		}
	}
}
