package ordersql

import (
	"iter"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// route_heads holds the first queued task of each route, so that a lease reads
// one row for a backlog of any length. Its rank is the priority with the bits
// flipped, which lets one ascending key sort the heads.

const (
	selectHeads = "SELECT account, site, assigned_worker, mode, unassigned, rank, task_seq, task_id FROM route_heads"
	headOfTask  = "account, site, assigned_worker, mode, CASE WHEN assigned_worker = '' THEN 1 ELSE 0 END, ~priority, seq, task_id"
	onRoute     = "account = ? AND site = ? AND assigned_worker = ? AND mode = ?"

	// Most leases take one of the first heads, so the pages start small.
	firstHeadPage, lastHeadPage = 4, 1024
)

type head struct {
	orderqueue.Head
	place place
}

// place is unassigned, rank and task_seq.
type place [3]int64

func (p place) before(other place) bool { return slices.Compare(p[:], other[:]) < 0 }

func compareHeads(a, b head) int { return slices.Compare(a.place[:], b.place[:]) }

func headOf(r *orderqueue.Record) head {
	return head{r.Head(), place{flag(r.AssignedWorker == ""), ^int64(r.Priority), r.Seq}}
}

func decodeHead(v row) head {
	route := orderqueue.Route{Account: v.text(0), Site: v.text(1), AssignedWorker: v.text(2), Mode: orderqueue.Mode(v.text(3))}
	return head{orderqueue.Head{TaskID: v.text(7), Route: route}, place{v.integer(4), v.integer(5), v.integer(6)}}
}

func (r reader) Heads(accounts []string) iter.Seq2[orderqueue.Head, error] {
	return r.headsAfter(accounts, place{-1})
}

func (r reader) headsAfter(accounts []string, start place) iter.Seq2[orderqueue.Head, error] {
	return func(yield func(orderqueue.Head, error) bool) {
		after := start
		for limit := firstHeadPage; ; limit = min(limit*4, lastHeadPage) {
			page, err := r.headPage(accounts, after, limit)
			if err != nil {
				yield(orderqueue.Head{}, err)
				return
			}
			for _, h := range page {
				if !yield(h.Head, nil) {
					return
				}
				after = h.place
			}
			if accounts != nil || len(page) < limit {
				return
			}
		}
	}
}

func (t *txn) Heads(accounts []string) iter.Seq2[orderqueue.Head, error] {
	return t.recordLastHead(t.reader.Heads(accounts))
}

// recordLastHead keeps t.lastHead while heads are read.
func (t *txn) recordLastHead(heads iter.Seq2[orderqueue.Head, error]) iter.Seq2[orderqueue.Head, error] {
	return func(yield func(orderqueue.Head, error) bool) {
		for h, err := range heads {
			t.lastHead = h.TaskID
			if !yield(h, err) {
				return
			}
		}
	}
}

// headPage returns all the heads of the accounts, which are few, or else a
// page of everyone's.
func (r reader) headPage(accounts []string, after place, limit int) (page []head, err error) {
	collect := func(v row) { page = append(page, decodeHead(v)) }
	var w where
	switch {
	case accounts == nil:
		w.add("(unassigned, rank, task_seq) > (?, ?, ?)", after[0], after[1], after[2])
		query := selectHeads + w.String() + " ORDER BY unassigned, rank, task_seq" + w.page(limit, 0)
		err = r.query(query, w.args, collect)
	case len(accounts) > 0:
		w.addIn("account", accounts)
		query := selectHeads + w.String()
		if len(accounts) == 2 && accounts[0] != accounts[1] {
			// Most leases ask this, and for IN SQLite would first build a temporary table.
			query = selectHeads + " WHERE account = ? UNION ALL " + selectHeads + " WHERE account = ?"
		}
		err = r.query(query, w.args, collect)
		slices.SortFunc(page, compareHeads)
	}
	return page, err
}

// changedRoutes finds the head of each route anew, and writes those that differ.
var changedRoutes = &table{key: 4, many: `WITH found AS (
		SELECT route.*, first.* FROM ` + unnest("tttt") + ` AS route (account, site, assigned_worker, mode) LEFT JOIN LATERAL (
			SELECT ~priority AS rank, seq, task_id FROM tasks
			WHERE status = 'queued' AND account = route.account AND site = route.site AND assigned_worker = route.assigned_worker AND mode = route.mode
			ORDER BY priority DESC, seq LIMIT 1) AS first ON true
	), emptied AS (
		DELETE FROM route_heads AS h USING found WHERE found.seq IS NULL AND ` + sameRoute + `
	)
	` + insertFoundHeads + `
	AND NOT EXISTS (SELECT FROM route_heads AS h WHERE ` + sameRoute + ` AND h.task_seq + 0 = found.seq AND h.rank + 0 = found.rank)` + replaceHead}

// knownHeads writes the head of each route, or with a NULL seq removes it.
var knownHeads = &table{key: 4, many: `WITH found (account, site, assigned_worker, mode, rank, seq, task_id) AS ` + unnest("ttttiit") + `,
	emptied AS (DELETE FROM route_heads AS h USING found WHERE found.seq IS NULL AND ` + sameRoute + `)
	` + insertFoundHeads + replaceHead}

const (
	insertFoundHeads = `INSERT INTO route_heads
	SELECT account, site, assigned_worker, mode, CASE WHEN assigned_worker = '' THEN 1 ELSE 0 END, rank, seq, task_id FROM found WHERE seq IS NOT NULL`
	replaceHead = `
	ON CONFLICT (account, site, assigned_worker, mode) DO UPDATE SET rank = excluded.rank, task_seq = excluded.task_seq, task_id = excluded.task_id`
)

const sameRoute = "h.account = found.account AND h.site = found.site AND h.assigned_worker = found.assigned_worker AND h.mode = found.mode"

// moveHead follows a task's write, as it reads the new state of the table. On
// PostgreSQL, moveInLineup does that.
func (t *txn) moveHead(r, old *orderqueue.Record) {
	if old.Damage != "" {
		t.rebuildHeads()
		return
	}
	was, is := old.Status == orderqueue.StatusQueued, r.Status == orderqueue.StatusQueued
	if t.postgres || was && is && old.Head() == r.Head() && old.Priority == r.Priority {
		return
	}
	if was {
		delete(t.ahead, old.Head().Route)
		route := []any{old.Account, old.Site, old.AssignedWorker, string(old.Mode)}
		t.exec("DELETE FROM route_heads WHERE "+onRoute, route...)
		t.exec("INSERT INTO route_heads SELECT "+headOfTask+" FROM tasks WHERE status = 'queued' AND "+onRoute+
			" ORDER BY priority DESC, seq LIMIT 1", route...)
	}
	if is && !t.isBehind(r) {
		t.ahead[r.Head().Route] = r.Priority
		t.exec(`INSERT INTO route_heads VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (account, site, assigned_worker, mode)
			DO UPDATE SET rank = excluded.rank, task_seq = excluded.task_seq, task_id = excluded.task_id
			WHERE (excluded.rank, excluded.task_seq) < (route_heads.rank, route_heads.task_seq)`,
			r.Account, r.Site, r.AssignedWorker, string(r.Mode), flag(r.AssignedWorker == ""), ^int64(r.Priority), r.Seq, r.ID)
	}
}

func (t *txn) isBehind(r *orderqueue.Record) bool {
	priority, known := t.ahead[r.Head().Route]
	return known && r.Seq == t.lastTask && r.Priority <= priority
}

// repairHeads is for a head whose row someone has deleted by hand. Its route
// would wait for it for ever.
func (t *txn) repairHeads() {
	t.rebuildHeads()
	t.recount = true
}

// rebuildHeads is for a damaged row, of which nobody knows the route that it was on.
func (t *txn) rebuildHeads() {
	clear(t.ahead)
	t.exec("DELETE FROM route_heads")
	t.exec("INSERT INTO route_heads SELECT " + headOfTask + ` FROM (
		SELECT account, site, assigned_worker, mode, priority, seq, task_id,
			row_number() OVER (PARTITION BY account, site, assigned_worker, mode ORDER BY priority DESC, seq) AS place
		FROM tasks WHERE status = 'queued') AS queued WHERE place = 1`)
}
