// Package sim runs the real queue and real workers against a fake shop, through
// seeded storms of faults, and judges them by the shop's ledger.
//
// It must run under testing/synctest, where time moves only when every goroutine
// waits. Each call of a worker waits a seeded time that no other call shares, so
// goroutines take turns in an order that the seed decides.
//
// A run uses one core, so give each core its own -from. "-workers Work" runs only the
// schedules of one kind of worker. On a busy machine Go can reorder two goroutines that
// run at one instant, so the replay of a seed may need a second try. Do not replay under
// -race, which shuffles them on purpose.
//
// # More storms for Work
//
//	go test ./internal/rig/sim -run WorkPaysOnce -v
//
// This runs half as many seeds as -schedules, and -seed replays one. Each draws the options
// of Work, with kinds, holds and start times. Two machines are deployed, killed and frozen,
// over links that lose messages, at a bank that lists its transfers late.
//
// By the bank's ledger, no task is paid twice, early, without its approval or by the wrong
// handler; none ends cleanly after a payment; and each doubt ends in an alert. One limit is
// excused and counted: a frozen process that pays after ReleaseAbsent. That too must raise
// an alert, unless the process is killed first.
package sim
