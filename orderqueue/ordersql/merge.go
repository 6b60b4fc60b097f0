package ordersql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// table says how one kind of row is written: one at a time on SQLite, and on
// PostgreSQL all those of a batch in one statement, with an array for each column.
type table struct {
	one, many string
	// key is how many leading values name a row. Of rows with the same name, only
	// the last is written. It is 0 where no row comes twice.
	key int
}

// insertInto returns the table for plain inserts. types has a letter for each
// column: t for text and i for an integer.
func insertInto(name, types string, key int, onConflict string) *table {
	return &table{
		one:  "INSERT INTO " + name + " VALUES (" + marks(len(types)) + ") " + onConflict,
		many: "INSERT INTO " + name + " SELECT * FROM " + unnest(types) + " AS added " + onConflict,
		key:  key,
	}
}

// unnest returns a subquery with a column for each array. In a FROM clause, the
// server would first copy each array into a table of its own.
func unnest(types string) string {
	arrays := make([]string, len(types))
	for i, letter := range types {
		arrays[i] = fmt.Sprintf("unnest($%d::text[])", i+1)
		if letter == 'i' {
			arrays[i] = fmt.Sprintf("unnest($%d::bigint[])", i+1)
		}
	}
	return "(SELECT " + strings.Join(arrays, ", ") + ")"
}

// put adds a row to the current update. An error shows in s.failure.
func (s *session) put(t *table, values ...any) {
	s.exec(t.one, values...)
	s.pending[len(s.pending)-1].table = t
}

// merge turns writes into few statements. The rows of each table are gathered
// up to the next write that has no table, which keeps its place after them.
func merge(writes []write) (statements []sqldb.Statement) {
	for len(writes) > 0 {
		n := slices.IndexFunc(writes, func(w write) bool { return w.table == nil })
		if n < 0 {
			return append(statements, mergeRows(writes)...)
		}
		statements = append(statements, mergeRows(writes[:n])...)
		statements = append(statements, occasional(writes[n].query, nil, writes[n].args...))
		writes = writes[n+1:]
	}
	return statements
}

// mergeRows writes the tasks first, as the other tables' statements read them. The
// search for heads comes last, as it finds the final ones.
func mergeRows(writes []write) []sqldb.Statement {
	var (
		tasks  []write
		tables []*table
		rows   = map[*table][][]any{}
	)
	for _, w := range writes {
		if w.table == newTasks || w.table == changedTasks {
			tasks = append(tasks, w)
			continue
		}
		if rows[w.table] == nil && w.table != changedRoutes {
			tables = append(tables, w.table)
		}
		rows[w.table] = append(rows[w.table], w.args)
	}
	statements := mergeTasks(tasks)
	for _, t := range append(tables, changedRoutes) {
		statements = appendRows(statements, t, lastOfEach(rows[t], t.key))
	}
	return statements
}

func lastOfEach(rows [][]any, key int) [][]any {
	if key == 0 {
		return rows
	}
	places, last := make(map[[4]any]int, len(rows)), rows[:0]
	for _, values := range rows {
		var name [4]any
		copy(name[:], values[:key])
		if i, seen := places[name]; seen {
			last[i] = values
		} else {
			places[name], last = len(last), append(last, values)
		}
	}
	return last
}

func appendRows(statements []sqldb.Statement, t *table, rows [][]any) []sqldb.Statement {
	if len(rows) == 0 {
		return statements
	}
	arrays := make([]any, len(rows[0]))
	for column := range arrays {
		arrays[column] = sqldb.Column{Rows: rows, Index: column}
	}
	return append(statements, frequent(t.many, nil, arrays...))
}

// The rows of newTasks and changedTasks have allColumns. In a changed one, the
// intent is NULL unless it changed.
var (
	newTasks     = insertInto("tasks ("+allColumns+")", columnTypes, 0, "")
	changedTasks = &table{many: updateTasks()}
	freedLanes   = &table{many: "UPDATE tasks SET lane = NULL WHERE seq = ANY ($1::bigint[])"}
)

// updateTasks fails, by a cast, if a row has gone: the commit is already on its way.
func updateTasks() string {
	var set []string
	for i := colSite; i < colCount; i++ {
		value := "changed." + columnNames[i]
		if i == colIntent {
			value = "coalesce(" + value + ", tasks.intent_json)"
		}
		set = append(set, columnNames[i]+" = "+value)
	}
	return "WITH done AS (UPDATE tasks SET " + strings.Join(set, ", ") +
		" FROM " + unnest(columnTypes) + " AS changed (" + allColumns + `) WHERE tasks.seq = changed.seq RETURNING 1)
		SELECT CAST(CASE count(*) WHEN cardinality($1::bigint[]) THEN '0' ELSE 'the row of a task has been deleted' END AS bigint) FROM done`
}

// mergeTasks writes each task once, as it last stood. The index on lane is
// checked row by row, so a lane that changes hands is freed before it is taken.
func mergeTasks(writes []write) []sqldb.Statement {
	places, tasks := make(map[any]int, len(writes)), writes[:0]
	for _, w := range writes {
		i, seen := places[w.args[colSeq]]
		if !seen {
			places[w.args[colSeq]], tasks = len(tasks), append(tasks, w)
			continue
		}
		if w.args[colIntent] == nil {
			w.args[colIntent] = tasks[i].args[colIntent]
		}
		tasks[i].args = w.args
	}

	left := map[any]bool{}
	for _, w := range tasks {
		if w.oldLane != nil && w.oldLane != w.args[colLane] {
			left[w.oldLane] = true
		}
	}
	var moved, changed, heirs, added [][]any
	for _, w := range tasks {
		switch {
		case w.table == newTasks:
			added = append(added, w.args)
		case left[w.args[colLane]]:
			heirs = append(heirs, w.args)
			if w.oldLane != nil {
				moved = append(moved, w.args[:1])
			}
		default:
			changed = append(changed, w.args)
		}
	}
	statements := appendRows(nil, freedLanes, moved)
	statements = appendRows(statements, changedTasks, changed)
	statements = appendRows(statements, changedTasks, heirs)
	return appendRows(statements, newTasks, added)
}
