package ordersql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// The columns of tasks that a record is written to. Those before colHandover
// are read back; the rest only serve searches.
const (
	colSeq = iota
	colID
	colSite
	colAccount
	colAssignedWorker
	colMode
	colPriority
	colStatus
	colLane
	colLeaseOwner
	colLeaseExpiresAt
	colLeaseCount
	colSiteOrderID
	colDueAt
	colCreatedAt
	colUpdatedAt
	colIntent
	colRecord
	colHandover
	colHeld
	colOrderedAt
	colRecentAt
	colCount
)

const (
	readColumns = "seq, task_id, site, account, assigned_worker, mode, priority, status, lane, lease_owner, " +
		"lease_expires_at, lease_count, site_order_id, due_at, created_at, updated_at, intent_json, record_json"
	allColumns = readColumns + ", handover, held, ordered_at, recent_at"
	// columnTypes has an i for each of allColumns that is an integer, and a t for text.
	columnTypes = "itttttittttittttttiitt"
)

var columnNames = strings.Split(allColumns, ", ")

// stillOpen is the recent_at of an open task: later than any time asked for.
const stillOpen = "9999-12-31T23:59:59.999999Z"

// columns returns r's row, without the two JSON columns.
func columns(r *orderqueue.Record) [colCount]any {
	held := r.LeaseCount > 0 || r.Releases > 0 || r.MayHaveSubmitted || r.SiteOrderID != "" // for TaskQuery.Leased
	values := [colCount]any{
		colSeq: r.Seq, colID: r.ID, colSite: r.Site, colAccount: r.Account, colAssignedWorker: r.AssignedWorker,
		colMode: string(r.Mode), colPriority: int64(r.Priority), colStatus: string(r.Status), colLane: nullText(r.Lane),
		colLeaseOwner: nullText(r.LeaseOwner), colLeaseExpiresAt: nullTime(r.LeaseExpiresAt), colLeaseCount: int64(r.LeaseCount),
		colSiteOrderID: nullText(r.SiteOrderID), colOrderedAt: nullTime(r.OrderedAt), colDueAt: nullTime(r.DueAt),
		colCreatedAt: sqldb.FormatTime(r.CreatedAt), colUpdatedAt: sqldb.FormatTime(r.UpdatedAt),
		colHandover: flag(r.ActiveTask().Handover), colHeld: flag(held),
	}
	// A new task stays out of the index on recent_at, and is found by its status.
	switch {
	case !r.Open:
		values[colRecentAt] = values[colUpdatedAt]
	case r.Status != orderqueue.StatusQueued || held:
		values[colRecentAt] = stillOpen
	}
	return values
}

// remainder is record_json: a record without the fields that have columns. A
// field added to the record is thus kept without a migration. The status is in
// both places, so that one changed by hand is noticed.
type remainder struct {
	*orderqueue.Record
	ID             hidden `json:"task_id,omitzero"`
	Seq            hidden `json:"seq,omitzero"`
	Site           hidden `json:"site,omitzero"`
	Account        hidden `json:"account,omitzero"`
	AssignedWorker hidden `json:"assigned_worker,omitzero"`
	Mode           hidden `json:"mode,omitzero"`
	Priority       hidden `json:"priority,omitzero"`
	Lane           hidden `json:"lane,omitzero"`
	LeaseOwner     hidden `json:"lease_owner,omitzero"`
	LeaseExpiresAt hidden `json:"lease_expires_at,omitzero"`
	LeaseCount     hidden `json:"lease_count,omitzero"`
	SiteOrderID    hidden `json:"site_order_id,omitzero"`
	DueAt          hidden `json:"due_at,omitzero"`
	CreatedAt      hidden `json:"created_at,omitzero"`
	UpdatedAt      hidden `json:"updated_at,omitzero"`
	Intent         hidden `json:"intent,omitzero"`
}

type hidden bool

// encode returns v as JSON. It leaves <, > and & alone, as a worker's result
// must come back as it was sent.
func (s *session) encode(v any) string {
	s.text.Reset()
	encoder := json.NewEncoder(&s.text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		s.fail(err)
	}
	return string(bytes.TrimSuffix(s.text.Bytes(), []byte("\n")))
}

// decodeRecord returns what it can read of a row, and names the rest in Damage.
func decodeRecord(values row) orderqueue.Record {
	d := decoder{row: values}
	var r orderqueue.Record
	if err := json.Unmarshal([]byte(d.text(colRecord)), &remainder{Record: &r}); err != nil {
		d.damaged(colRecord, err.Error())
	}
	status := orderqueue.Status(d.text(colStatus))
	switch {
	case !slices.Contains(orderqueue.Statuses(), status):
		d.damaged(colStatus, fmt.Sprintf("%.40q is not a status", status))
	case status != r.Status && d.damage == nil:
		d.damaged(colStatus, fmt.Sprintf("%s was saved as %.40q", status, r.Status))
		if status.Ended() && !r.Status.Ended() {
			status = r.Status // of two that disagree, the unfinished one gets a person's attention
		}
	}
	r.Status = status

	r.Seq, r.ID, r.Site = d.integer(colSeq), d.text(colID), d.text(colSite)
	r.Account, r.AssignedWorker = d.text(colAccount), d.text(colAssignedWorker)
	r.Priority, r.Lane, r.SiteOrderID = int(d.integer(colPriority)), d.text(colLane), d.text(colSiteOrderID)
	r.LeaseOwner, r.LeaseExpiresAt, r.LeaseCount = d.text(colLeaseOwner), d.time(colLeaseExpiresAt), int(d.integer(colLeaseCount))
	r.DueAt, r.CreatedAt, r.UpdatedAt = d.time(colDueAt), d.time(colCreatedAt), d.time(colUpdatedAt)
	r.Mode = orderqueue.Mode(d.text(colMode))
	if r.Mode != orderqueue.ModeLive && r.Mode != orderqueue.ModeDryRun {
		d.damaged(colMode, fmt.Sprintf("%.40q is not a mode", r.Mode))
	}
	if intent := []byte(values.text(colIntent)); json.Valid(intent) && utf8.Valid(intent) {
		r.Intent = intent
	} else {
		d.damaged(colIntent, "not valid JSON")
	}
	r.Damage = strings.Join(d.damage, "; ")
	return r
}

// decoder reads a row's columns and notes those that make no sense.
type decoder struct {
	row    row
	damage []string
}

func (d *decoder) damaged(column int, why string) {
	d.damage = append(d.damage, columnNames[column]+": "+why)
}

func (d *decoder) text(column int) string {
	text := d.row.text(column)
	if !cleanText(text) {
		d.damaged(column, "not valid text")
		return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	}
	return text
}

func (d *decoder) integer(column int) int64 {
	n, ok := d.row[column].(int64)
	if !ok {
		d.damaged(column, "not an integer")
	}
	return n
}

func (d *decoder) time(column int) time.Time {
	var t sqldb.Time
	if err := t.Scan(d.row[column]); err != nil {
		d.damaged(column, err.Error())
	}
	return t.Time
}
