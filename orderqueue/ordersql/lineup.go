package ordersql

import (
	"iter"
	"slices"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// headSearch says which routes the leases of a batch may look at.
type headSearch struct {
	leases   int
	accounts []string
	// anyAccount is true if a lease looks at every route. Only the first are read:
	// a few for each lease, and one for each of the busy lanes that they must skip.
	anyAccount bool
	busy       int
}

func (h *headSearch) add(accounts []string, leases int) {
	h.leases += leases
	h.anyAccount = h.anyAccount || accounts == nil
	for _, account := range accounts {
		if cleanText(account) && !slices.Contains(h.accounts, account) {
			h.accounts = append(h.accounts, account)
		}
	}
}

// lineup is the front of the queue, kept in memory so that each lease of a batch
// sees what the earlier ones took.
type lineup struct {
	search headSearch
	routes map[orderqueue.Route]*line
	// horizon is set if the search for any account was cut short. A route whose
	// head is past it may be missing, unless its account was named.
	horizon *place
}

// line is the first tasks of a route, in their order.
type line struct {
	tasks []head
	// end is set if further tasks may follow. They are all past it.
	end *place
}

func (l *lineup) covers(accounts []string) bool {
	if accounts == nil {
		return l.search.anyAccount
	}
	return !slices.ContainsFunc(accounts, func(account string) bool { return cleanText(account) && !l.hasEveryRoute(account) })
}

func (l *lineup) hasEveryRoute(account string) bool {
	return l.search.anyAccount && l.horizon == nil || slices.Contains(l.search.accounts, account)
}

// selectLineup reads each head with the tasks behind it, which are $2 on a route
// with no account and otherwise one: an account's lane takes one task at a time.
// The task's columns come only for those that the batch could lease.
func selectLineup(heads string) string {
	return "SELECT " + prefixed("t", readColumns) + `, h.account, h.site, h.assigned_worker, h.mode, h.unassigned, q.rank, q.seq, q.task_id
	FROM (` + selectHeads + heads + `) AS h CROSS JOIN LATERAL (
		SELECT h.rank, h.task_seq AS seq, h.task_id, h.task_seq AS wanted
		UNION ALL (
			SELECT ~priority, seq, task_id, CASE WHEN h.account = '' THEN seq END FROM tasks
			WHERE status = 'queued' AND account = h.account AND site = h.site AND assigned_worker = h.assigned_worker AND mode = h.mode
				AND seq <> h.task_seq
			ORDER BY priority DESC, seq LIMIT CASE WHEN h.account = '' THEN $2::bigint ELSE 1 END)
	) AS q LEFT JOIN tasks AS t ON t.seq = q.wanted`
}

var (
	selectNamedLineup = selectLineup(" WHERE account = ANY ($1::text[])")
	selectFirstLineup = selectLineup(" ORDER BY unassigned, rank, task_seq LIMIT $1::bigint")
)

// maxBehind bounds the rows that are read for one route.
const maxBehind = 64

// readLineup returns the statements that replace b.lineup.
func (b *batchTxn) readLineup(search headSearch) (reads []sqldb.Statement) {
	b.lineup = lineup{search: search, routes: map[orderqueue.Route]*line{}}
	behind := min(search.leases, maxBehind)
	if search.anyAccount {
		limit := 2*search.leases + search.busy + firstHeadPage
		reads = append(reads, b.readLines(selectFirstLineup, int64(limit), behind, func(lines map[orderqueue.Route]*line) {
			for _, l := range lines {
				if first := l.tasks[0].place; len(lines) == limit && (b.lineup.horizon == nil || b.lineup.horizon.before(first)) {
					b.lineup.horizon = &first
				}
			}
		}))
	}
	if len(search.accounts) > 0 {
		reads = append(reads, b.readLines(selectNamedLineup, sqldb.TextArray(search.accounts), behind, func(map[orderqueue.Route]*line) {}))
	}
	return reads
}

func (b *batchTxn) readLines(query string, heads any, behind int, done func(map[orderqueue.Route]*line)) sqldb.Statement {
	lines := map[orderqueue.Route]*line{}
	statement := frequent(query, func(r row) {
		h := decodeHead(r[colHandover:])
		if lines[h.Route] == nil {
			lines[h.Route] = &line{}
		}
		lines[h.Route].insert(h)
		if r[colID] != nil && b.tasks[r.text(colID)] == nil {
			b.tasks[r.text(colID)] = &knownTask{values: slices.Clone(r[:colHandover])}
		}
	}, heads, int64(behind))
	statement.Done = func() {
		for route, l := range lines {
			if len(l.tasks) > behind || route.Account != "" && len(l.tasks) > 1 {
				l.end = new(l.tasks[len(l.tasks)-1].place)
			}
			b.lineup.routes[route] = l
		}
		done(lines)
	}
	return statement
}

func (l *line) insert(h head) {
	i, _ := slices.BinarySearchFunc(l.tasks, h, compareHeads)
	l.tasks = slices.Insert(l.tasks, i, h)
}

// move follows a task's write.
func (l *lineup) move(r, old *orderqueue.Record) {
	if old.Damage != "" {
		*l = lineup{}
		return
	}
	if from := l.routes[old.Head().Route]; from != nil && old.Status == orderqueue.StatusQueued {
		from.tasks = slices.DeleteFunc(from.tasks, func(h head) bool { return h.TaskID == r.ID })
	}
	if r.Status != orderqueue.StatusQueued {
		return
	}
	h := headOf(r)
	to := l.routes[h.Route]
	switch {
	case to != nil:
	case l.hasEveryRoute(r.Account):
		to = &line{}
	case l.horizon != nil:
		to = &line{end: l.horizon}
	default:
		return
	}
	l.routes[h.Route] = to
	if to.end == nil || !to.end.before(h.place) {
		to.insert(h)
	}
}

// heads returns the heads of the accounts' routes in their order, as far as that
// order is certain, and whether those are all.
func (l *lineup) heads(accounts []string) (heads []head, whole bool) {
	var end *place
	if accounts == nil {
		end = l.horizon
	}
	for route, line := range l.routes {
		switch {
		case accounts != nil && !slices.Contains(accounts, route.Account):
		case len(line.tasks) > 0:
			heads = append(heads, line.tasks[0])
		case line.end != nil && (end == nil || line.end.before(*end)):
			end = line.end
		}
	}
	slices.SortFunc(heads, compareHeads)
	return slices.DeleteFunc(heads, func(h head) bool { return end != nil && end.before(h.place) }), end == nil
}

// maxLineup is how many routes are read with their tasks. A lease that passes
// over more goes on through the table of heads alone.
const maxLineup = 256

func (b *batchTxn) Heads(accounts []string) iter.Seq2[orderqueue.Head, error] {
	return func(yield func(orderqueue.Head, error) bool) {
		after := place{-1}
		for {
			if b.lineup.covers(accounts) {
				heads, whole := b.lineup.heads(accounts)
				for _, h := range heads {
					if !after.before(h.place) {
						continue
					}
					after, b.lastHead = h.place, h.TaskID
					if !yield(h.Head, nil) {
						return
					}
				}
				if whole {
					return
				}
			}
			search := b.lineup.search
			if accounts == nil && search.anyAccount && search.busy >= maxLineup {
				b.noting(b.headsAfter(nil, after))(yield)
				return
			}
			search.add(accounts, 1)
			search.busy = min(max(4*search.busy, 16), maxLineup)
			if err := b.fetch(needs{heads: search}); err != nil {
				yield(orderqueue.Head{}, err)
				return
			}
		}
	}
}
