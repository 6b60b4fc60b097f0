package ordersql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/orderqueue"
)

// On PostgreSQL, a task that is submitted in a caller's transaction goes into
// task_inbox, which needs no write lock. Each batch begins by taking in what has
// been committed there: only then do the task and its events get their numbers.
//
// The inbox's unique index also decides who may use an id. Both a caller and a
// batch insert it there before they trust that it has no task.

// inboxBatch bounds how long a large commit to the inbox holds up one batch.
const inboxBatch = 256

// reserveFunction inserts and deletes a row for each id that has no task. Until
// the transaction ends, whoever else inserts that id must wait. It returns the
// ids that another transaction holds, and hardly waits for them.
const reserveFunction = `
CREATE OR REPLACE FUNCTION orderonce_reserve(ids TEXT[]) RETURNS SETOF TEXT LANGUAGE plpgsql
SET lock_timeout = '1ms' SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
	id    TEXT;
	added TID[];
BEGIN
	WITH inserted AS (
		INSERT INTO task_inbox (task_id, place)
		SELECT wanted, 0 FROM unnest(ids) AS wanted WHERE (SELECT seq FROM tasks WHERE task_id = wanted) IS NULL
		ON CONFLICT DO NOTHING RETURNING ctid)
	SELECT array_agg(ctid) INTO added FROM inserted;
	DELETE FROM task_inbox WHERE ctid = ANY (added);
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
	IF cardinality(ids) = 1 THEN
		RETURN NEXT ids[1];
		RETURN;
	END IF;
	FOREACH id IN ARRAY ids LOOP
		RETURN QUERY SELECT orderonce_reserve(ARRAY[id]);
	END LOOP;
END $$;`

// submitFunction adds a caller's task. It returns "used" if the id has one, and
// "held" if another transaction kept the id for longer than patience. That is NULL
// for an id that nobody else can have, which then costs no subtransaction.
const submitFunction = `
CREATE OR REPLACE FUNCTION orderonce_submit(id TEXT, intent TEXT, entry TEXT, patience TEXT) RETURNS TEXT LANGUAGE plpgsql
SET lock_timeout = '10s' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
	IF patience IS NULL THEN
		INSERT INTO task_inbox (task_id, intent_json, entry_json) VALUES (id, intent, entry);
	ELSIF EXISTS (SELECT FROM tasks WHERE task_id = id) THEN
		RETURN 'used';
	ELSE
		BEGIN
			PERFORM set_config('lock_timeout', patience, true);
			INSERT INTO task_inbox (task_id, intent_json, entry_json) VALUES (id, intent, entry);
			IF EXISTS (SELECT FROM tasks WHERE task_id = id) THEN
				RAISE unique_violation;
			END IF;
		EXCEPTION
			WHEN unique_violation THEN RETURN 'used';
			WHEN lock_not_available OR deadlock_detected THEN RETURN 'held';
		END;
	END IF;
	PERFORM ` + notify + `;
	RETURN 'added';
END $$;`

// arrival is a row of the inbox.
type arrival struct {
	place      int64
	id, intent string
	// entry is an inboxEntry.
	entry string
}

// inboxEntry is a task without its intent, and its events.
type inboxEntry struct {
	Record orderqueue.Record  `json:"record"`
	Events []orderqueue.Event `json:"events"`
}

// decode turns a damaged row into a task with no mode, which the next lease or
// sweep finds to be damaged and hands to a person.
func (a arrival) decode() (entry inboxEntry) {
	if json.Unmarshal([]byte(a.entry), &entry) != nil || entry.Record.ID != a.id {
		entry = inboxEntry{Record: orderqueue.Record{
			Task: orderqueue.Task{ID: a.id, Status: orderqueue.StatusQueued}, Open: true, DueAt: time.Unix(0, 0).UTC(),
		}}
	}
	entry.Record.Intent = json.RawMessage(a.intent)
	return entry
}

// readInbox selects the oldest rows, and those with the ids.
func readInbox(oldest int, ids []string, arrived *[]arrival) sqldb.Statement {
	const columns = "SELECT place, task_id, intent_json, entry_json FROM task_inbox WHERE "
	collect := func(r row) { *arrived = append(*arrived, arrival{r.integer(0), r.text(1), r.text(2), r.text(3)}) }
	return frequent("("+columns+"place > 0 ORDER BY place LIMIT $1::bigint) UNION ALL "+columns+"task_id = ANY ($2::text[])",
		collect, int64(oldest), sqldb.TextArray(ids))
}

var takenIn = &table{many: "DELETE FROM task_inbox WHERE task_id = ANY ($1::text[])"}

// takeIn makes tasks of the inbox's rows, of which the oldest were asked for up to limit.
func (b *batchTxn) takeIn(arrived []arrival, limit int) error {
	slices.SortFunc(arrived, func(x, y arrival) int { return cmp.Compare(x.place, y.place) })
	arrived = slices.Compact(arrived)
	if limit > 0 && len(arrived) >= limit {
		b.inboxReached = arrived[limit-1].place
	}
	for _, a := range arrived {
		entry := a.decode()
		if _, err := b.putTask(&entry.Record, nil); err != nil {
			return err
		}
		b.rememberAsRow(a.id)
		if err := b.AppendEvents(entry.Events); err != nil {
			return err
		}
		b.put(takenIn, a.id)
	}
	return b.failure
}

// rememberAsRow makes the batch decode a task that it has just put, as it would a
// row that it had read. Only that finds damage.
func (b *batchTxn) rememberAsRow(id string) {
	task := b.tasks[id]
	for _, value := range b.wholeRow(task.record) {
		task.values = append(task.values, value)
	}
	task.record = nil
	if b.lineup.tasks[id] != nil {
		b.lineup.tasks[id] = task
	}
}

// selectInboxEnd gives the place of the newest task in the inbox, or NULL.
const selectInboxEnd = "SELECT max(place) FROM task_inbox WHERE place > 0"

// takeInAll returns once every task whose caller has committed is in the table
// tasks. It must come before any work that looks at all of them.
func (s *Store) takeInAll(ctx context.Context) error {
	if !sqldb.IsPostgres(s.db) {
		return nil
	}
	var end int64
	err := sqldb.WithPipe(ctx, s.db, func(pipe sqldb.Pipe) error {
		return pipe(ctx, occasional(selectInboxEnd, func(r row) { end = r.integer(0) }))
	})
	if err != nil {
		return err
	}
	return s.takeInUpTo(ctx, end)
}

// takeInUpTo runs batches until the inbox has nothing up to that place. Other
// calls join them as usual.
func (s *Store) takeInUpTo(ctx context.Context, end int64) (err error) {
	for left := end > 0; left && err == nil; {
		err = s.Update(storehint.With(ctx, &storehint.Hint{}), func(tx orderqueue.Tx) error {
			reached := tx.(*batchTxn).inboxReached
			left = reached != 0 && reached < end
			return nil
		})
	}
	return err
}

// inboxTx is the transaction of a submit inside a caller's.
type inboxTx struct {
	reader
	id string
	// found is the task that has the id already, and added the new one.
	found *orderqueue.Record
	added *inboxEntry
}

var errOnlySubmit = errors.New("a submit in the caller's transaction can write nothing but its task")

func (*inboxTx) OnlyAddsTasks() {}

func (t *inboxTx) Task(id string) (orderqueue.Record, bool, error) {
	switch {
	case id != t.id:
		return t.reader.Task(id)
	case t.found == nil:
		return orderqueue.Record{}, false, nil
	}
	return *t.found, true, nil
}

// PutTask returns no Seq, as the task gets that when it is taken in.
func (t *inboxTx) PutTask(r, before *orderqueue.Record) (int64, error) {
	if before != nil || t.found != nil || r.ID != t.id {
		return 0, errOnlySubmit
	}
	t.found, t.added = new(*r), &inboxEntry{Record: *r}
	t.added.Record.Intent = nil
	return 0, nil
}

func (t *inboxTx) AppendEvents(events []orderqueue.Event) error {
	if t.added == nil {
		return errOnlySubmit
	}
	t.added.Events = append(t.added.Events, events...)
	return nil
}

func (*inboxTx) PutWorker(orderqueue.Worker) error        { return errOnlySubmit }
func (*inboxTx) PutAlert(orderqueue.Alert) (int64, error) { return 0, errOnlySubmit }
func (*inboxTx) PutPauses([]orderqueue.Pause) error       { return errOnlySubmit }

// findTask looks in the inbox and among the tasks with one statement, so that it
// cannot miss a task that is being taken in.
func findTask(s *session, id string) (found *orderqueue.Record, err error) {
	err = s.query("SELECT "+prefixed("t", readColumns)+`, i.intent_json, i.entry_json FROM (SELECT CAST(? AS TEXT) AS id) AS wanted
		LEFT JOIN tasks AS t ON t.task_id = wanted.id LEFT JOIN task_inbox AS i ON i.task_id = wanted.id`, []any{id}, func(r row) {
		if r[colID] != nil {
			found = new(decodeRecord(r))
		} else if r[colHandover] != nil {
			found = new(arrival{id: id, intent: r.text(colHandover), entry: r.text(colHandover + 1)}.decode().Record)
		}
	})
	return found, err
}
