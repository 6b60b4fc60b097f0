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
	// depth is how many tasks to read behind each head, for the batches that follow.
	depth int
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
	// tasks has the rows of some that are in a line.
	tasks map[string]*knownTask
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

// isStocked reports whether the next lease for the accounts is likely to need no read.
func (l *lineup) isStocked(accounts []string) bool {
	for route, line := range l.routes {
		if _, known := line.first(); !known && (accounts == nil || slices.Contains(accounts, route.Account)) {
			return false
		}
	}
	return l.covers(accounts)
}

// first returns the route's head, which is zero if it has none.
func (l *line) first() (_ head, known bool) {
	if l == nil || len(l.tasks) == 0 {
		return head{}, l != nil && l.end == nil
	}
	return l.tasks[0], true
}

// selectLineup reads each head with the tasks behind it: $2 on a route with no
// account, and otherwise $3. An account's lane takes one task at a time, so if
// only one behind it is asked for, that comes without its columns.
func selectLineup(heads string) string {
	return "SELECT " + prefixed("t", readColumns) + `, h.account, h.site, h.assigned_worker, h.mode, h.unassigned, q.rank, q.seq, q.task_id
	FROM (` + selectHeads + heads + `) AS h CROSS JOIN LATERAL (
		SELECT h.rank, h.task_seq AS seq, h.task_id, h.task_seq AS wanted
		UNION ALL (
			SELECT ~priority, seq, task_id, CASE WHEN h.account = '' OR $3::bigint > 1 THEN seq END FROM tasks
			WHERE status = 'queued' AND account = h.account AND site = h.site AND assigned_worker = h.assigned_worker AND mode = h.mode
				AND seq <> h.task_seq
			ORDER BY priority DESC, seq LIMIT CASE WHEN h.account = '' THEN $2::bigint ELSE $3::bigint END)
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
	b.lineup = lineup{search: search, routes: map[orderqueue.Route]*line{}, tasks: map[string]*knownTask{}}
	if search.anyAccount {
		limit := 2*search.leases + search.busy + firstHeadPage
		reads = append(reads, b.readLines(selectFirstLineup, int64(limit), limit, func(lines map[orderqueue.Route]*line) {
			for _, l := range lines {
				if first := l.tasks[0].place; len(lines) == limit && (b.lineup.horizon == nil || b.lineup.horizon.before(first)) {
					b.lineup.horizon = &first
				}
			}
		}))
	}
	if len(search.accounts) > 0 {
		reads = append(reads, b.readLines(selectNamedLineup, sqldb.TextArray(search.accounts), len(search.accounts), func(map[orderqueue.Route]*line) {}))
	}
	return reads
}

// readLines reads the lines that heads selects, which are about that many.
func (b *batchTxn) readLines(query string, heads any, about int, done func(map[orderqueue.Route]*line)) sqldb.Statement {
	named := max(1, min(b.lineup.search.depth, maxLineup/about))
	unnamed := max(named, min(b.lineup.search.leases, maxBehind))
	lines := map[orderqueue.Route]*line{}
	statement := frequent(query, func(r row) {
		h := decodeHead(r[colHandover:])
		if lines[h.Route] == nil {
			lines[h.Route] = &line{}
		}
		lines[h.Route].insert(h)
		if r[colID] != nil {
			b.lineup.tasks[r.text(colID)] = &knownTask{values: slices.Clone(r[:colHandover])}
		}
	}, heads, int64(unnamed), int64(named))
	statement.Done = func() {
		for route, l := range lines {
			if len(l.tasks) > unnamed || route.Account != "" && len(l.tasks) > named {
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

// moveInLineup follows a task's write, and writes each head that it changes.
func (b *batchTxn) moveInLineup(r, old *orderqueue.Record) {
	if old.Damage != "" { // the heads are being rebuilt
		b.lineup = lineup{}
		return
	}
	from, to := old.Head().Route, r.Head().Route
	left, _ := b.lineup.routes[from].first()
	joined, _ := b.lineup.routes[to].first()
	b.lineup.move(r, old)
	if old.Status == orderqueue.StatusQueued {
		b.saveHead(from, left)
	}
	if r.Status == orderqueue.StatusQueued {
		b.saveHead(to, joined)
	}
}

// saveHead writes a route's head, unless that is known to be the same as before.
func (b *batchTxn) saveHead(route orderqueue.Route, before head) {
	key := []any{route.Account, route.Site, route.AssignedWorker, string(route.Mode)}
	switch h, known := b.lineup.routes[route].first(); {
	case !known:
		b.put(changedRoutes, key...)
	case h.TaskID == "":
		b.put(knownHeads, append(key, nil, nil, nil)...)
	case h != before:
		b.put(knownHeads, append(key, h.place[1], h.place[2], h.TaskID)...)
	}
}

func (l *lineup) move(r, old *orderqueue.Record) {
	delete(l.tasks, r.ID)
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
		l.tasks[r.ID] = &knownTask{record: r}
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
				b.recordLastHead(b.headsAfter(nil, after))(yield)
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
