package orderqueue

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/jsontext"
)

const (
	maxIntent   = 64 << 10
	maxMetadata = 64 << 10
	maxResult   = 256 << 10
	maxDetail   = 4 << 10
	maxLabel    = 512

	// maxDuration caps a duration from outside, so that sums of them do not overflow.
	maxDuration = 10 * 365 * 24 * time.Hour

	defaultLimit = 50
	maxLimit     = 500
)

func invalid(format string, args ...any) error { return coded.New(coded.Invalid, format, args...) }

// Check applies the rules of [Queue.Submit] without a queue, with the same errors.
// It returns the request with its defaults, but makes no id. Only a queue can tell
// whether the id is in use, and whether it has a rate for SettleCurrency.
func (r Request) Check() (Request, error) {
	id := r.ID
	if _, err := r.prepare(); err != nil {
		return Request{}, err
	}
	r.ID = id
	return r, nil
}

// prepare checks a submit, fills in its defaults and returns the digest of its content.
func (r *Request) prepare() (content string, err error) {
	if r.ID == "" {
		r.ID = ids.New("task")
	}
	r.Mode = cmp.Or(r.Mode, ModeLive)
	r.SettleCurrency = strings.ToUpper(r.SettleCurrency)
	if err := cmp.Or(
		ids.Check("task_id", r.ID),
		ids.CheckName("site", r.Site),
		checkMode(r.Mode),
		checkOneAccount(r.Account),
		optional(ids.Check, "assigned_worker", r.AssignedWorker),
		checkTime("expires_at", &r.ExpiresAt),
		checkMetadata(r.Metadata),
		checkTime("not_before", &r.NotBefore),
		optional(ids.Check, "kind", r.Kind),
		r.prepareHold(),
	); err != nil {
		return "", err
	}
	notLetter := func(c rune) bool { return c < 'A' || c > 'Z' }
	switch intent := bytes.TrimSpace(r.Intent); {
	case r.Priority < math.MinInt32 || r.Priority > math.MaxInt32:
		return "", invalid("priority: must fit in 32 bits")
	case r.SettleCurrency != "" && (len(r.SettleCurrency) != 3 || strings.ContainsFunc(r.SettleCurrency, notLetter)):
		return "", invalid("settle_currency: must be a code of three letters, such as USD")
	case !r.ExpiresAt.IsZero() && !r.NotBefore.IsZero() && !r.NotBefore.Before(r.ExpiresAt):
		return "", invalid("not_before: must be before expires_at")
	case len(intent) == 0, string(intent) == "null":
		return "", invalid("intent: is required")
	case len(intent) > maxIntent:
		return "", coded.New(coded.TooLarge, "intent: is larger than %d bytes", maxIntent)
	case intent[0] != '{':
		return "", invalid("intent: must be a JSON object")
	}
	meaning, err := jsontext.Digest(r.Intent)
	if err != nil {
		return "", invalid("intent: %v", err)
	}
	r.Intent, r.Metadata = bytes.Clone(bytes.TrimSpace(r.Intent)), maps.Clone(r.Metadata)

	// The digest is stored: this form must never change. No name can hold a line break.
	form := fmt.Appendf(meaning[:], "%s\n%d\n%s\n%s\n%s\n%d\n%s",
		r.Site, r.Priority, r.Mode, r.Account, r.AssignedWorker, r.ExpiresAt.UnixMicro(), r.SettleCurrency)
	if !r.NotBefore.IsZero() {
		form = fmt.Appendf(form, "\nnot_before %d", r.NotBefore.UnixMicro())
	}
	if r.Kind != "" {
		form = fmt.Appendf(form, "\nkind %s", r.Kind)
	}
	if r.Hold != nil {
		form = fmt.Appendf(form, "\nhold %x %x", r.Hold.RequestedBy, r.Hold.Reason)
	}
	return digest(form), nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

func checkMetadata(metadata map[string]string) error {
	for key, value := range metadata {
		if key != scrub(key, len(key)) || value != scrub(value, len(value)) {
			return invalid("metadata: %q holds a NUL or invalid UTF-8", scrub(key, 64))
		}
	}
	if metadataSize(metadata) > maxMetadata {
		return coded.New(coded.TooLarge, "metadata: is larger than %d bytes", maxMetadata)
	}
	return nil
}

func (r *LeaseRequest) prepare() error {
	if r.Recover && r.ClaimID == "" {
		return invalid("recover: needs a claim_id")
	}
	if r.DueLooks && r.ClaimID == "" {
		return invalid("due_looks: needs a claim_id")
	}
	return cmp.Or(
		ids.Check("worker_id", r.WorkerID),
		optional(ids.Check, "claim_id", r.ClaimID),
		optional(ids.CheckName, "site", r.Site),
		optional(ids.CheckName, "account", r.Account),
		checkMode(r.Mode),
		notNegative("wait", r.Wait),
	)
}

func (c Claim) check() error {
	return cmp.Or(
		ids.Check("task_id", c.TaskID),
		ids.Check("worker_id", c.WorkerID),
		optional(ids.Check, "claim_id", c.ClaimID),
	)
}

// prepare checks a report and returns its digest. Bad text is cleaned and not refused,
// because a report of an order must not be lost.
func (r *Report) prepare() (string, error) {
	r.SiteOrderID, r.SuspectOrders, r.Shipments = cleanLabel(r.SiteOrderID), cleanNumbers(r.SuspectOrders), cleanShipments(r.Shipments)
	r.SuspectDetails = detailsOf(r.SuspectOrders, r.SuspectDetails)
	r.EvidenceRef, r.EvidenceSHA256 = scrub(r.EvidenceRef, maxDetail), scrub(r.EvidenceSHA256, maxLabel)
	r.Account, r.Detail = scrub(r.Account, maxLabel), scrub(r.Detail, maxDetail)
	r.Result = bytes.TrimSpace(r.Result)
	if len(r.Result) == 0 || string(r.Result) == "null" {
		r.Result = nil
	} else {
		r.Result = jsontext.Scrub(r.Result)
	}
	if r.PayableYen != nil && r.Payable.Yen() != nil {
		r.Payable = Yen(*r.PayableYen) // the sender may have copied a task's facts, and know only this form
	}

	if err := cmp.Or(
		r.check(),
		checkAmount("payable", &r.Payable, &r.PayableYen),
		checkTime("pay_deadline", &r.PayDeadline),
		checkTime("ordered_at", &r.OrderedAt),
		r.checkNextStep(),
	); err != nil {
		return "", err
	}
	switch {
	case r.State == "" && r.Outcome == "":
		return "", invalid("state: is required without an outcome")
	case r.State != "" && r.State.rank() < 0 && r.State != StateFailed && r.State != StateNeedsHuman:
		return "", invalid("state: %q is not an order state, failed or needs_human", scrub(string(r.State), 64))
	case !slices.Contains([]Status{"", StatusSucceeded, StatusFailed, StatusNeedsHuman}, r.Outcome):
		return "", invalid("outcome: %q is not succeeded, failed or needs_human", scrub(string(r.Outcome), 64))
	case r.ErrorCode < 0 || r.ErrorCode > math.MaxInt32:
		return "", invalid("error_code: must be from 0 to %d", math.MaxInt32)
	}
	if err := checkResult(r.Result); err != nil {
		return "", err
	}
	// The digest is stored, and has an amount in yen in its first form alone.
	digested := *r
	digested.Payable = unlessYen(r.Payable)
	encoded, err := json.Marshal(digested)
	if err != nil {
		return "", invalid("report: %v", err)
	}
	return digest(encoded), nil
}

// checkNextStep checks the fields by which a report asks for a retry or another look.
func (r *Report) checkNextStep() error {
	goesBack := r.Retry || r.GiveBack
	switch {
	case goesBack && (r.ClaimID == "" || !r.NoOrder || r.Outcome != StatusFailed && r.Outcome != StatusNeedsHuman):
		return invalid("retry, give_back: need a claim_id, no_order, and the outcome failed or needs_human")
	case !slices.Contains([]Look{"", LookAbsent, LookUnsure, LookSkipped}, r.Look):
		return invalid("look: %q is not absent, unsure or skipped", scrub(string(r.Look), 64))
	case r.Look != "" && (r.ClaimID == "" || r.Outcome != StatusNeedsHuman || goesBack):
		return invalid("look: needs a claim_id and the outcome needs_human, without retry or give_back")
	case r.AfterSeconds < 0 || math.IsNaN(r.AfterSeconds):
		return invalid("after_seconds: must not be negative")
	}
	r.AfterSeconds = min(r.AfterSeconds, maxDuration.Seconds())
	return notNegative("max_attempts", r.MaxAttempts)
}

func checkResult(result json.RawMessage) error {
	switch {
	case len(result) > maxResult:
		return coded.New(coded.TooLarge, "result: is larger than %d bytes", maxResult)
	case len(result) == 0:
		return nil
	}
	if err := jsontext.CheckDepth(result); err != nil {
		return invalid("result: %v", err)
	}
	return nil
}

func (r *Resolution) prepare() error {
	r.Actor, r.Note = cleanLabel(r.Actor), strings.TrimSpace(scrub(r.Note, maxDetail))
	r.SiteOrderID = cleanLabel(r.SiteOrderID)
	requeues := r.Decision == DecisionRetry || r.Decision == DecisionNotOrdered
	switch {
	case !requeues && !slices.Contains([]Decision{DecisionOrdered, DecisionAbandon, DecisionReopen}, r.Decision):
		return invalid("decision: %q is not retry, not_ordered, ordered, abandon or reopen", scrub(string(r.Decision), 64))
	case r.Actor == "":
		return invalid("actor: is required")
	case r.Note == "":
		return invalid("note: is required")
	case r.Decision != DecisionOrdered && r.Decision != DecisionAbandon && r.SiteOrderID != "":
		return invalid("site_order_id: goes only with the decisions ordered and abandon")
	case r.Decision != DecisionOrdered && (r.PayableYen != nil || !r.Payable.IsZero()):
		return invalid("payable, payable_yen: go only with the decision ordered")
	case !requeues && (r.ApprovedTotalYen != nil || !r.ApprovedTotal.IsZero() || r.Account != "" || !r.ExpiresAt.IsZero()):
		return invalid("approved_total, approved_total_yen, account, expires_at: go only with retry and not_ordered")
	}
	return cmp.Or(
		ids.Check("task_id", r.TaskID),
		notNegative("lease_count", r.LeaseCount),
		notNegative("revision", r.Revision),
		checkAmount("payable", &r.Payable, &r.PayableYen),
		checkAmount("approved_total", &r.ApprovedTotal, &r.ApprovedTotalYen),
		checkOneAccount(r.Account),
		checkTime("expires_at", &r.ExpiresAt),
	)
}

func (r *Registration) prepare() error {
	r.Name, r.Version, r.NotReady = scrub(r.Name, maxLabel), scrub(r.Version, maxLabel), scrub(r.NotReady, maxDetail)
	r.Sites = slices.Clone(r.Sites)
	for _, site := range r.Sites {
		if err := ids.CheckName("sites", site); err != nil {
			return err
		}
	}
	return cmp.Or(ids.Check("worker_id", r.WorkerID), optional(ids.CheckName, "account", r.Account), checkMode(r.Mode))
}

func (n *Notice) prepare() error {
	n.Subject, n.Cause, n.Message = scrub(n.Subject, maxLabel), scrub(n.Cause, maxLabel), scrub(n.Message, maxDetail)
	if n.Subject == "" {
		return invalid("subject: is required")
	}
	return checkKind(n.Kind)
}

func checkKind(kind AlertKind) error {
	if !slices.Contains(AlertKinds(), kind) {
		return invalid("kind: %q is not a kind of alert", scrub(string(kind), 64))
	}
	return nil
}

func (f *Filter) prepare() error {
	for _, status := range f.Statuses {
		if !slices.Contains(Statuses(), status) {
			return invalid("status: %q is not a status", scrub(string(status), 64))
		}
	}
	f.Statuses = slices.Compact(slices.Sorted(slices.Values(f.Statuses)))
	f.SiteOrderID = cleanLabel(f.SiteOrderID)
	return cmp.Or(
		optional(ids.CheckName, "site", f.Site),
		optional(ids.CheckName, "account", f.Account),
		checkTime("created_since", &f.CreatedSince), checkTime("created_until", &f.CreatedUntil),
		checkTime("ordered_since", &f.OrderedSince), checkTime("ordered_until", &f.OrderedUntil),
		notNegative("max_bytes", f.MaxBytes), f.Paging.prepare(),
	)
}

func (p *Paging) prepare() error {
	return cmp.Or(checkLimit(&p.Limit), notNegative("offset", p.Offset), notNegative("before", p.Before))
}

func checkLimit(limit *int) error {
	*limit = min(cmp.Or(*limit, defaultLimit), maxLimit)
	return notNegative("limit", *limit)
}

func checkMode(mode Mode) error {
	if mode != "" && mode != ModeLive && mode != ModeDryRun {
		return invalid("mode: %q is not live or dry_run", scrub(string(mode), 64))
	}
	return nil
}

func checkOneAccount(account string) error {
	if account == AnyAccount {
		return invalid("account: only a worker can declare %s; leave it out to mean any", AnyAccount)
	}
	return optional(ids.CheckName, "account", account)
}

// checkTime also gives t the form that every store can keep exactly.
func checkTime(field string, t *time.Time) error {
	*t = storable(*t)
	if t.Year() < 1 || t.Year() > 9999 {
		return invalid("%s: is outside the years 1 to 9999", field)
	}
	return nil
}

func storable(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

func notNegative[T int | int64 | time.Duration](field string, n T) error {
	if n < 0 {
		return invalid("%s: must not be negative", field)
	}
	return nil
}

func optional(check func(field, value string) error, field, value string) error {
	if value == "" {
		return nil
	}
	return check(field, value)
}

// scrub makes text safe to store, and cuts it to limit bytes between two characters.
func scrub(text string, limit int) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
