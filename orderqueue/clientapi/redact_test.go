package clientapi_test

import (
	"errors"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

func TestARedactionHidesNoOrderThatAClientSendsLate(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		clientapi.RedactWith(r.queue, r.store.DB())
		redact := func(id string) error { return errOf(r.queue.Redact(t.Context(), orderqueue.Redaction{TaskID: id})) }
		for _, id := range []string{"late", "pending"} {
			r.handOut(id, live)
			r.cancel(id)
		}
		r.skip(leaseTTL)
		client := r.client("a")

		equal(t, "the redaction's error", redact("late"), nil)
		receipt := must(client.SubmitResult(t.Context(), "late", "k1", bought(1, "A-1")))
		equal(t, "the late order", r.task("late").SiteOrderID, "A-1")
		equal(t, "the status", r.task("late").Status, orderqueue.StatusNeedsHuman)
		equal(t, "the body", string(r.submissions("late")[0].Body), "{}")
		equal(t, "a repeat's result", must(client.SubmitResult(t.Context(), "late", "k1", bought(1, "A-1"))).ResultID, receipt.ResultID)

		r.beforeUpdate.Store(new(func() error { return errors.New("the queue is away") }))
		_, _ = client.SubmitResult(t.Context(), "pending", "k2", bought(1, "B-1"))
		equal(t, "whether the redaction waits", errors.Is(redact("pending"), orderqueue.ErrBusy), true)
		r.beforeUpdate.Store(nil)
		claim(t, client, "")
		equal(t, "the pending order", r.task("pending").SiteOrderID, "B-1")
	})
}
