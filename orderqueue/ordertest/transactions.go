package ordertest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/orderonce/orderonce/orderqueue"
)

var errRefused = errors.New("refused by the check")

func writeEverything(tx orderqueue.Tx) {
	add(tx, full("t"), queued("u"))
	succeed(tx.AppendEvents([]orderqueue.Event{{Type: orderqueue.EventSubmitted, TaskID: "t", At: at(0)}}))
	succeed(tx.PutWorker(orderqueue.Worker{Registration: orderqueue.Registration{WorkerID: "w1"}, LastSeenAt: at(0)}))
	must(tx.PutAlert(orderqueue.Alert{Kind: orderqueue.AlertTaskStale, Subject: "t", RaisedAt: at(0)}))
	succeed(tx.PutPauses([]orderqueue.Pause{{Since: at(0)}}))
}

func rollback(s *suite) {
	s.read(isEmpty) // so that a store with a cache has filled it
	err := s.try(writeEverything, errRefused)
	require(errors.Is(err, errRefused), "Update returned %v in place of the function's error", err)
	s.read(isEmpty)
}

func rollbackOnPanic(s *suite) {
	var recovered any
	var err error
	func() {
		defer func() { recovered = recover() }()
		err = s.try(func(tx orderqueue.Tx) { writeEverything(tx); panic(errRefused) }, nil)
	}()
	require(recovered != nil || err != nil, "Update hid the panic")
	s.read(isEmpty)
}

func cancelledUpdates(s *suite) {
	together(24, func(i int) {
		ctx, cancel := context.WithCancel(s.ctx)
		defer cancel()
		switch i % 3 {
		case 0:
			cancel()
		case 1:
			go cancel()
		}
		var returned atomic.Bool
		first, second := fmt.Sprint("first-", i), fmt.Sprint("second-", i)
		err := (&suite{ctx, s.store}).try(func(tx orderqueue.Tx) {
			if returned.Load() {
				panic("ordertest: an update ran after Update had returned")
			}
			add(tx, queued(first))
			cancel()
			add(tx, queued(second))
		}, nil)
		returned.Store(true)
		require(i%3 != 0 || err != nil, "Update ran with a context that had ended")

		s.update(func(tx orderqueue.Tx) {
			_, hasFirst, err1 := tx.Task(first)
			_, hasSecond, err2 := tx.Task(second)
			succeed(errors.Join(err1, err2))
			require(hasFirst == hasSecond, "half of an update was kept")
			require(hasFirst || err != nil, "an update that succeeded was lost")
		})
	})
}

func serialUpdates(s *suite) {
	const callers, rounds = 8, 12
	s.update(func(tx orderqueue.Tx) { add(tx, queued("counter")) })
	together(callers, func(caller int) {
		for round := range rounds {
			var result error
			if (caller+round)%3 == 0 {
				result = errRefused
			}
			runs := 0
			err := s.try(func(tx orderqueue.Tx) {
				runs++
				succeed(edit(tx, "counter", func(r *orderqueue.Record) { runtime.Gosched(); r.Round++ }))
				add(tx, queued(fmt.Sprint(caller, "-", round)))
				if round%2 == 0 {
					get(tx, "counter") // a store may send its writes only when they are read
				}
			}, result)
			require(errors.Is(err, result) && runs == 1, "Update ran %d times and returned %v, want %v", runs, err, result)
		}
	})
	s.read(func(r orderqueue.Reader) {
		const kept = callers * rounds * 2 / 3
		equal("the counter", get(r, "counter").Round, kept)
		equal("CountTasks", must(r.CountTasks(orderqueue.TaskQuery{})), kept+1)
		equal("Tasks", len(must(r.Tasks(orderqueue.TaskQuery{}))), kept+1)
	})
}

func snapshotViews(s *suite) {
	s.update(func(tx orderqueue.Tx) { add(tx, queued("a"), queued("b")) })
	var done atomic.Bool
	together(3, func(i int) {
		for i > 0 && !done.Load() {
			s.view(func(r orderqueue.Reader) {
				a := get(r, "a").Round
				runtime.Gosched()
				b := get(r, "b").Round
				require(a == b && a%2 == 0, "a view saw rounds %d and %d, and only equal, even ones were committed", a, b)
			})
		}
		defer done.Store(true)
		for round := 1; i == 0 && round <= 40; round++ {
			result := []error{nil, errRefused}[round%2]
			err := s.try(func(tx orderqueue.Tx) {
				for _, id := range []string{"a", "b"} {
					succeed(edit(tx, id, func(r *orderqueue.Record) { r.Round = round }))
				}
			}, result)
			require(errors.Is(err, result), "Update returned %v", err)
		}
	})
}

func feedUnderLoad(s *suite) {
	const writers, each = 6, 15
	var writing atomic.Int32
	writing.Store(writers)
	together(writers+1, func(i int) {
		if i < writers {
			defer writing.Add(-1)
			for range each {
				s.update(func(tx orderqueue.Tx) {
					succeed(tx.AppendEvents([]orderqueue.Event{{Type: orderqueue.EventPaused, At: at(0)}}))
				})
			}
			return
		}
		var cursor int64
		seen := 0
		for last := false; !last; runtime.Gosched() {
			last = writing.Load() == 0
			s.view(func(r orderqueue.Reader) {
				for _, e := range must(r.Events(orderqueue.EventFilter{After: cursor})) {
					cursor, seen = e.Seq, seen+1
				}
			})
		}
		equal("events seen by following the cursor", seen, writers*each)
	})
}
