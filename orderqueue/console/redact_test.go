package console_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestARedactedTaskSaysSoAndOffersNoWayToRunIt(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	claim := o.startPayout("a")
	must(o.q.Report(t.Context(), orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusFailed, NoOrder: true}))
	o.pass(time.Hour)
	must(o.q.Redact(t.Context(), orderqueue.Redaction{TaskID: "a", Actor: "ann"}))
	o.get("task?id=a").says("#redacted", "cannot run again").says("#timeline", "ann redacted it").lacks("main", "Acme Ltd", "Retry", "pruned")
	o.pass(time.Minute)
	must(0, o.q.Prune(t.Context()))
	o.get("task?id=a").says("#timeline", "Older events have been pruned", "ann redacted it")

	must(o.q.Report(t.Context(), orderqueue.Report{Claim: claim, State: orderqueue.StateNeedsHuman, MayHaveSubmitted: true}))
	o.get("task?id=a").says("#standing", "in doubt again", "Give it up").lacks("main", "Release it", "Retry")
}
