package ordertest

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func emptyStore(s *suite) { s.read(isEmpty) }

func isEmpty(r orderqueue.Reader) {
	_, found, err := r.Task("t")
	require(!must(found, err), "Task found a task")
	equal("Tasks", must(r.Tasks(orderqueue.TaskQuery{})), nil)
	equal("Tasks by claim", must(r.Tasks(orderqueue.TaskQuery{ClaimID: "c1"})), nil)
	equal("CountTasks", must(r.CountTasks(orderqueue.TaskQuery{})), 0)
	equal("Heads", heads(r, nil), nil)
	equal("Active", must(r.Active()), nil)
	equal("Events", must(r.Events(orderqueue.EventFilter{})), nil)
	equal("Workers", must(r.Workers("")), nil)
	equal("one worker", must(r.Workers("w1")), nil)
	equal("Alerts", must(r.Alerts(orderqueue.AlertQuery{})).Items, nil)
	equal("Pauses", must(r.Pauses()), nil)
}

func taskRoundTrip(s *suite) {
	want := full("t")
	s.update(func(tx orderqueue.Tx) {
		want.Seq = must(tx.PutTask(new(want), nil))
		equal("in its own transaction", get(tx, "t"), want)
		add(tx, queued("T"))
		require(get(tx, "T").Seq > want.Seq && want.Seq > 0, "Seq must be positive and rise")
	})
	s.read(func(r orderqueue.Reader) {
		equal("Task", get(r, "t"), want)
		equal("Tasks", must(r.Tasks(orderqueue.TaskQuery{Filter: orderqueue.Filter{Site: hostile}})), []orderqueue.Record{want})
		equal("Active", must(r.Active()), []orderqueue.ActiveTask{want.ActiveTask()})
	})

	bare := queued("t")
	bare.Seq = want.Seq
	s.update(func(tx orderqueue.Tx) { succeed(edit(tx, "t", func(r *orderqueue.Record) { *r = bare })) })
	s.read(func(r orderqueue.Reader) { equal("with every field cleared", get(r, "t"), bare) })
}

func laneIsUnique(s *suite) {
	take := func(id, lane string) error {
		return s.try(func(tx orderqueue.Tx) { succeed(edit(tx, id, func(r *orderqueue.Record) { lease(r, lane) })) }, nil)
	}
	s.update(func(tx orderqueue.Tx) { add(tx, queued("a"), queued("b"), queued("c")) })
	succeed(take("a", "one"))
	require(take("b", "one") != nil, "a second task got the lane")
	succeed(take("c", "two"))
	s.read(func(r orderqueue.Reader) { equal("the refused task", headIDs(r, nil), []string{"b"}) })

	s.update(func(tx orderqueue.Tx) {
		succeed(edit(tx, "a", func(r *orderqueue.Record) { r.Status, r.Lane = orderqueue.StatusStale, "" }))
	})
	succeed(take("b", "one"))
}

func idIsUnique(s *suite) {
	s.update(func(tx orderqueue.Tx) { add(tx, queued("t")) })
	require(s.try(func(tx orderqueue.Tx) { add(tx, full("t")) }, nil) != nil, "a new task took an id that was in use")
	s.read(func(r orderqueue.Reader) { equal("the first task's site", get(r, "t").Site, "shop") })
}

func headOrder(s *suite) {
	task := func(id, account, worker string, priority int) orderqueue.Record {
		r := queued(id)
		r.Account, r.AssignedWorker, r.Priority = account, worker, priority
		return r
	}
	s.update(func(tx orderqueue.Tx) {
		add(tx, task("a-first", "a", "", 0), task("a-second", "a", "", 0), task("any", "", "", 0),
			task("b-low", "b", "", math.MinInt32), task("b-high", "b", "", math.MaxInt32), task("assigned", "a", "w1", -1))
	})
	s.read(func(r orderqueue.Reader) {
		equal("all", headIDs(r, nil), []string{"assigned", "b-high", "a-first", "any"})
		equal("two accounts", headIDs(r, []string{"", "a"}), []string{"assigned", "a-first", "any"})
		equal("no accounts", headIDs(r, []string{}), nil)
		for _, err := range r.Heads(nil) {
			succeed(err)
			break // and the transaction must go on working
		}
		get(r, "any")
	})

	want := []string{"assigned", "a-second", "any"}
	s.update(func(tx orderqueue.Tx) {
		succeed(edit(tx, "b-high", func(r *orderqueue.Record) { lease(r, "b") }))
		succeed(edit(tx, "a-first", func(r *orderqueue.Record) { lease(r, "a") }))
		for i := range 40 {
			want = append(want, fmt.Sprint("route-", i))
			add(tx, task(want[len(want)-1], fmt.Sprint(40-i), "", 0))
		}
	})
	s.read(func(r orderqueue.Reader) { equal("after two leases", headIDs(r, nil), append(want, "b-low")) })
}

// timeBounds mixes whole and fractional seconds, which sort wrongly as RFC 3339 text.
func timeBounds(s *suite) {
	times := []time.Time{at(0), at(1), at(500_000), at(1_000_000), at(1_000_010)}
	s.update(func(tx orderqueue.Tx) {
		for i, t := range times {
			r := queued(fmt.Sprint(i))
			r.CreatedAt, r.UpdatedAt, r.OrderedAt, r.DueAt, r.Open = t, t, t, t, false
			add(tx, r)
		}
	})
	s.read(func(r orderqueue.Reader) {
		for i, t := range times {
			count := func(q orderqueue.TaskQuery) int { return must(r.CountTasks(q)) }
			filter := func(f orderqueue.Filter) int { return count(orderqueue.TaskQuery{Filter: f}) }
			equal("CreatedSince", filter(orderqueue.Filter{CreatedSince: t}), len(times)-i)
			equal("CreatedUntil", filter(orderqueue.Filter{CreatedUntil: t}), i)
			equal("OrderedSince", filter(orderqueue.Filter{OrderedSince: t}), len(times)-i)
			equal("OrderedUntil", filter(orderqueue.Filter{OrderedUntil: t}), i)
			equal("DueBy", count(orderqueue.TaskQuery{DueBy: t}), i+1)
			equal("OpenOrUpdatedSince", count(orderqueue.TaskQuery{OpenOrUpdatedSince: t}), len(times)-i)
		}
	})
}

func eventLog(s *suite) {
	sent := []orderqueue.Event{
		{Type: orderqueue.EventSucceeded, TaskID: "t", At: at(1), Data: orderqueue.EventData{
			Late: true, Task: &orderqueue.Summary{ID: "t", Detail: hostile, Result: json.RawMessage(`{"n":9007199254740993}`)},
		}},
		{Type: orderqueue.EventPaused, At: at(0), Data: orderqueue.EventData{Pause: &orderqueue.Pause{Since: at(0)}}},
		{Type: orderqueue.EventAlertRaised, TaskID: "unknown", At: at(0)},
		{Type: orderqueue.EventReported, TaskID: "t", At: at(2)},
	}
	s.update(func(tx orderqueue.Tx) { add(tx, queued("t")); succeed(tx.AppendEvents(sent[:3:3])) })
	s.update(func(tx orderqueue.Tx) { succeed(tx.AppendEvents(sent[3:])) })
	s.read(func(r orderqueue.Reader) {
		all := must(r.Events(orderqueue.EventFilter{}))
		equal("the number of events", len(all), len(sent))
		for i, want := range sent {
			want.Seq = all[i].Seq
			equal("an event", all[i], want)
			require(want.Seq > 0 && (i == 0 || want.Seq > all[i-1].Seq), "Seq must be positive and rise")
		}
		equal("a page", must(r.Events(orderqueue.EventFilter{After: all[0].Seq, Limit: 2})), all[1:3])
		equal("one task's", must(r.Events(orderqueue.EventFilter{TaskID: "t"})), []orderqueue.Event{all[0], all[3]})
		equal("an unknown task's", must(r.Events(orderqueue.EventFilter{TaskID: "unknown"})), all[2:3])
		equal("past the end", must(r.Events(orderqueue.EventFilter{After: math.MaxInt64})), nil)
	})
}
