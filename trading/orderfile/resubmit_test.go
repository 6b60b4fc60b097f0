package orderfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
)

func newQueue(t *testing.T) *orderqueue.Queue {
	t.Helper()
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return queue
}

// submitFile does what orderctl submit does. It returns the orders that made a task.
func submitFile(t *testing.T, queue Queue, cfg Config, file string) (created []*Order, err error) {
	t.Helper()
	cfg.Site = "demo"
	importer, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	orders, err := importer.Read(t.Context(), strings.NewReader(file))
	if err == nil {
		err = importer.Compare(t.Context(), queue, orders)
	}
	if err == nil {
		err = importer.Submit(t.Context(), queue, orders)
	}
	for _, o := range orders {
		if o.Receipt != nil && o.Receipt.Created {
			created = append(created, o)
		}
	}
	return created, err
}

func mustCreate(t *testing.T, want int, queue Queue, cfg Config, file string) []*Order {
	t.Helper()
	created, err := submitFile(t, queue, cfg, file)
	if err != nil || len(created) != want {
		t.Fatalf("made %d tasks, want %d: %v\n%s", len(created), want, err, file)
	}
	return created
}

func TestRowsThatAreGivenIDsAfterARunAreNotBoughtAgain(t *testing.T) {
	queue := newQueue(t)
	earlier := mustCreate(t, 2, queue, Config{}, "item_url\n/cup\n/pot\n")
	cup, pot := earlier[0].ID, earlier[1].ID

	// A second cup needs an id, and then so does every row.
	const numbered = "task_id,item_url\na,/cup\nb,/pot\nc,/cup\n"
	created, err := submitFile(t, queue, Config{}, numbered)
	if len(created) > 0 || !errors.Is(err, orderqueue.ErrConflict) || !strings.Contains(err.Error(), "row 3: task "+pot) {
		t.Fatalf("made %d tasks: %v", len(created), err)
	}
	mustCreate(t, 1, queue, Config{}, "task_id,item_url\n"+cup+",/cup\n"+pot+",/pot\nc,/cup\n")
	mustCreate(t, 2, queue, Config{Batch: "again"}, numbered)
}

func TestInJSONAnIDBuysTheSameOrderAgain(t *testing.T) {
	queue := newQueue(t)
	mustCreate(t, 1, queue, Config{}, `{"site":"demo","intent":{}}`)
	mustCreate(t, 1, queue, Config{}, `{"task_id":"a","site":"demo","intent":{}}`)
}

func TestASheetThatWasSortedGivesTheSameOrders(t *testing.T) {
	const header = "task_id,item_url,variant_id,option:size\n"
	queue := newQueue(t)
	mustCreate(t, 1, queue, Config{}, header+"a,/pot,,\na,/cup,red,S\na,/cup,red,L\na,/cup,blue,L\n")
	mustCreate(t, 1, queue, Config{}, header+"a,/cup,blue,L\na,/cup,red,L\nb,/lid,,\na,/cup,red,S\na,/pot,,\n")
}

func TestARowWithoutAnIDGetsAWarningIfASpreadsheetWouldRewriteIt(t *testing.T) {
	for _, c := range []struct {
		heading, cell string
		fragile       bool
	}{
		{"checkout:phone", "09012345678", true}, {"checkout:phone", "+819012345678", true}, {"variant_id", "007", true},
		{"checkout:delivery_date", "2099-01-05", true}, {"option:size", "26.0", true}, {"checkout:time", "09:00", true},
		{"expires_at", "2099-01-01 23:59:59", true},

		{"checkout:phone", "'09012345678", false}, {"checkout:phone", "090-1234-5678", false}, {"option:size", "26.5", false},
		{"quantity", "2.0", false}, {"metadata:ref", "007", false}, {"expires_at", "2099-01-01 23:59:00", false},
	} {
		var notes string
		cfg := Config{Note: func(remark string) { notes += remark }}
		mustCreate(t, 1, newQueue(t), cfg, "task_id,item_url,"+c.heading+"\na,/cup,"+c.cell+"\n")
		if notes != "" {
			t.Errorf("%s %s, with an id: %s", c.heading, c.cell, notes)
		}
		mustCreate(t, 1, newQueue(t), cfg, "item_url,"+c.heading+"\n/cup,"+c.cell+"\n")
		if strings.Contains(notes, "row 2: "+c.heading) != c.fragile {
			t.Errorf("%s %s: the notes are %q", c.heading, c.cell, notes)
		}
	}
}

func TestAFileIsStillAcceptedAfterItsTasksWereRedacted(t *testing.T) {
	const file = "item_url,metadata:for\n/cup,Ann\n"
	queue := newQueue(t)
	id := mustCreate(t, 1, queue, Config{}, file)[0].ID
	if _, err := queue.Cancel(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	if _, err := queue.Redact(t.Context(), orderqueue.Redaction{TaskID: id}); err != nil {
		t.Fatal(err)
	}
	mustCreate(t, 1, queue, Config{}, file+"/pot,Bo\n")
}

func TestAJobOfOnesOwnWithAListOfItemsIsSubmittedWithAWarning(t *testing.T) {
	var notes string
	cfg := Config{Note: func(remark string) { notes += remark }}
	mustCreate(t, 1, newQueue(t), cfg, `{"site":"demo","intent":{"items":[{"item_url":"/cup","shelf":4}]}}`)
	if !strings.Contains(notes, "line 1") || !strings.Contains(notes, "shelf") {
		t.Errorf("the notes are %q", notes)
	}
}
