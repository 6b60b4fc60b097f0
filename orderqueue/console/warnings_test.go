package console_test

import (
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestConfirmingWithoutANumberOrAPermitNeedsATickAndCanBeReopened(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.troubles()
	noNumber := o.send(o.get("task?id=po-1043"), "ordered").says("#ordered[open] .warnings", "no order number").lacks(".warnings", "permit")
	noPermit := o.send(o.get("task?id=po-1041"), "ordered", "site_order_id", "N-7", "confirmed", noNumber.tick()).says(".warnings", "never had a permit")
	if o.task("po-1041").Status != orderqueue.StatusNeedsHuman || o.task("po-1043").Status != orderqueue.StatusNeedsHuman {
		t.Fatal("a warning did not stop its decision")
	}
	o.send(noPermit, "ordered", "site_order_id", "N-7", "confirmed", noPermit.tick()).says("#standing .tag", "succeeded")
	done := o.send(noNumber, "ordered", "confirmed", noNumber.tick()).says("#standing .tag", "succeeded")
	o.send(done, "reopen").says("#standing", "An order may exist")
}

func TestAnotherTasksOrderIsTakenOnlyAfterAWarning(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.buy("first", "N-1", 100)
	o.stale("a")
	warned := o.send(o.get("task?id=a"), "ordered", "site_order_id", "N-1").says(".warnings", "N-1 already belongs to task first")
	o.send(warned, "ordered", "site_order_id", "N-1", "confirmed", warned.tick()).says("#recorded", "order N-1 · by force")
}

func TestKnownNamesAreOfferedAndAnotherNeedsATick(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.troubles()
	must(o.q.Register(t.Context(), orderqueue.Registration{WorkerID: "spare-pc", Account: "second"}))
	if p := o.get("task?id=po-1044"); p.Find("#known-accounts [value=second], #known-workers [value=spare-pc]").Length() != 2 {
		t.Fatal("the known names are not offered")
	}

	pause := o.post("workers", "do", "pause", "account", "mian").says(".warnings", `"mian"`).lacks("#paused", "paused")
	o.post("workers", "do", "pause", "account", "mian", "confirmed", pause.tick()).says("#paused", "mian was paused")

	retry := o.send(o.get("task?id=po-1041"), "retry", "account", "secnd").says(".warnings", `"secnd"`)
	o.send(retry, "retry", "account", "scond", "confirmed", retry.tick()).says(".warnings", `"scond"`)
	o.send(retry, "retry", "account", "second").says("#recorded", "account second")

	handBack := o.send(o.get("task?id=po-1044"), "reclaim", "worker", "ofice-pc").says(".warnings", `"ofice-pc"`)
	for range 2 {
		o.send(handBack, "reclaim", "worker", "ofice-pc", "confirmed", handBack.tick()).says("#recorded", "handed back to ofice-pc")
	}
}

func TestAReleaseCannotRedirectAPayoutByAccident(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.submit("other", "rival-ltd", `{}`)
	o.payoutInDoubt("a")
	o.pass(15 * time.Minute)
	warned := o.send(o.get("task?id=a"), "not_ordered", "checked", "on", "account", "rival-ltd").says(".warnings", `"rival-ltd" is paid`)
	if task := o.task("a"); task.Account != "acme-ltd" || warned.Find("#not_ordered [name=checked][checked]").Length() != 1 {
		t.Fatalf("the account is %s, or the first tick was lost", task.Account)
	}
	o.send(warned, "not_ordered", "checked", "on", "account", "rival-ltd", "confirmed", warned.tick()).says("#facts", "rival-ltd")
}

func TestAFormFromAnEarlierAttemptIsRefusedAndComesBackEmpty(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	o.stale("a")
	old := o.get("task?id=a")
	o.send(old, "not_ordered", "checked", "on", "force", "on")
	o.lease("a", true)
	o.pass(5 * time.Minute)
	again := o.send(old, "not_ordered", "checked", "on", "force", "on").says("[role=alert]", "Nothing was recorded").says("#attempt", "attempt 2")
	if again.Find("[checked], [name=note][value=looked]").Length() != 0 || o.task("a").Releases != 1 {
		t.Fatalf("the form is filled in, or the task was released %d times", o.task("a").Releases)
	}
}
