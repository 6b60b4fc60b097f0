package tradingtest

import (
	"errors"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// Op names a call that a worker makes.
type Op string

// The calls to a shop or a site. OpPay is also [trading.Payer.PayOrder], and a
// site has no OpCheck.
const (
	OpReady       Op = "site.Ready"
	OpOpen        Op = "site.Open"
	OpCart        Op = "site.Cart"
	OpRemove      Op = "site.Remove"
	OpOrders      Op = "site.Orders"
	OpOrder       Op = "site.Order"
	OpItem        Op = "site.Item"
	OpAdd         Op = "site.Add"
	OpConfirm     Op = "site.Confirm"
	OpCheck       Op = "site.Check"
	OpSubmit      Op = "site.Submit"
	OpPay         Op = "site.Pay"
	OpHandOver    Op = "site.HandOver"
	OpAwaitPerson Op = "site.AwaitPerson"
	OpClose       Op = "site.Close"
)

// The calls to a gateway.
const (
	OpRegister    Op = "gateway.Register"
	OpLease       Op = "gateway.Lease"
	OpRenew       Op = "gateway.Renew"
	OpPermit      Op = "gateway.Permit"
	OpReport      Op = "gateway.Report"
	OpWorkerTasks Op = "gateway.WorkerTasks"
	OpRaise       Op = "gateway.Raise"
)

// The calls to the disk. OpReadJournal is any of the journal's reads, OpCommit is also
// DeleteTransitions, and OpSaveEvidence is also Remove.
const (
	OpCommit       Op = "journal.Commit"
	OpReadJournal  Op = "journal.Read"
	OpSaveEvidence Op = "evidence.Save"
)

// Call is one call that a [Process] is about to pass on.
type Call struct {
	Op Op
	// TaskID is set for the gateway's and the disk's calls that name one task.
	TaskID string
	// Change is set for OpCommit, and Report for OpReport.
	Change *trading.Change
	Report *orderqueue.Report
}

// Always is a value for [Fault.Times]: every matching call gets the fault.
const Always = -1

// Fault is something that goes wrong with a call. What it does happens in the
// order of its fields, from Delay to Err.
type Fault struct {
	// Op selects the calls that get the fault, and If narrows them. Zero values match all.
	Op Op
	If func(Call) bool
	// Skip is the number of matching calls that pass before the first fault.
	Skip int
	// Times is how many calls get the fault: one by default, or Always.
	Times int
	// After lets the call take effect first, so that the fault hits its answer.
	After bool

	// Delay holds the call, on a timer of package time.
	Delay time.Duration
	// Do runs at that point: move the clock, change the shop, cancel the task.
	Do func()
	// Repeat delivers the request one more time, as a resend would.
	Repeat bool
	// Late delivers a copy of the request after this long, even if the process has
	// crashed by then. With Err, that copy is the only one.
	Late time.Duration
	// Crash kills the process.
	Crash bool
	// Hang holds the call until its context ends.
	Hang bool
	// Err is returned in place of the answer.
	Err error
}

// Errors for a [Fault].
var (
	// ErrDropped is a request, or with After an answer, that the network lost.
	ErrDropped = errors.New("the connection was dropped")
	// ErrDiskFull is for OpCommit and OpSaveEvidence.
	ErrDiskFull = errors.New("no space left on device")
)

// ErrCrashed is what every call returns once its [Process] has crashed.
var ErrCrashed = errors.New("the process has crashed")

// Busy returns the error that a gateway's client gives for a 429 or a 503. For
// a site's, use a [trading.ThrottledError].
func Busy(retryAfter time.Duration) error {
	return &orderqueue.Error{Code: coded.Busy, Msg: "the gateway is busy", RetryAfter: retryAfter}
}
