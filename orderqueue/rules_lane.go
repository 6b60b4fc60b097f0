package orderqueue

import (
	"fmt"
	"slices"
)

// lane is the scope within which tasks are serial.
type lane struct{ site, account string }

func (s Scope) lane(site, account string) lane {
	switch s {
	case ScopeSite:
		return lane{site: site}
	case ScopeAccount:
		return lane{site, account}
	}
	return lane{}
}

// String joins the two with a tab, which no name can hold.
func (l lane) String() string {
	if l.site == "" {
		return "global"
	}
	return l.site + "\t" + l.account
}

// fits reports whether the worker may take tasks on the route.
func (req *LeaseRequest) fits(r Route) bool {
	switch {
	case req.Site != "" && req.Site != r.Site:
		return false
	case r.AssignedWorker != "" && r.AssignedWorker != req.WorkerID:
		return false
	case r.Account != "" && r.Account != req.Account && req.Account != AnyAccount:
		return false
	case r.Mode == ModeDryRun:
		return req.Mode != "" // a worker that knows no modes would buy
	}
	return req.Mode != ModeDryRun
}

// accountOf returns the account that a task runs on: the one that it names, or else
// the one that its worker declares.
func accountOf(named, declared string) string {
	if named != "" || declared == AnyAccount {
		return named
	}
	return declared
}

// laneState holds the busy lanes and the pauses, which keep queued tasks waiting. Lanes
// are computed from the active tasks and not read from the store, so they stay right
// when the scope changes.
type laneState struct {
	scope  Scope
	busy   map[lane]string // the task that holds each
	pauses []Pause
}

func newLaneState(scope Scope, active []ActiveTask, pauses []Pause) laneState {
	t := laneState{scope, make(map[lane]string, len(active)), pauses}
	for _, a := range active {
		t.occupy(a.TaskID, a.Site, a.Account)
	}
	return t
}

func (t laneState) occupy(taskID, site, account string) { t.busy[t.scope.lane(site, account)] = taskID }

func (t laneState) holder(site, account string) string { return t.busy[t.scope.lane(site, account)] }

func (t laneState) paused(account string) bool {
	return slices.ContainsFunc(t.pauses, func(p Pause) bool { return p.Account == "" || p.Account == account })
}

// allBlocked reports whether no task at all can start.
func (t laneState) allBlocked() bool {
	return t.paused("") || t.scope == ScopeGlobal && len(t.busy) > 0
}

// admits reports whether the worker may start the route's first task now.
func (t laneState) admits(req *LeaseRequest, r Route) bool {
	account := accountOf(r.Account, req.Account)
	return req.fits(r) && !t.paused(account) && t.holder(r.Site, account) == ""
}

// obstacle says what a task on the route waits for, or nil if it is only
// waiting for its turn.
func (t laneState) obstacle(r Route, workers []Worker) *Obstacle {
	if o := t.blocks(r.Site, r.Account); o != nil {
		return o
	}
	found := &Obstacle{Kind: ObstacleNoWorker, Message: "No worker that may take this task is online."}
	for _, w := range workers {
		req := LeaseRequest{WorkerID: w.WorkerID, Account: w.Account, Mode: w.Mode}
		if w.Offline || len(w.Sites) > 0 && !slices.Contains(w.Sites, r.Site) {
			continue
		}
		if !req.fits(r) {
			req.Account = AnyAccount
			if w.Account == "" && req.fits(r) && found.Kind == ObstacleNoWorker {
				found.Message = fmt.Sprintf("The task names account %s, and worker %s declares none, so it takes only tasks without one. "+
					"Give the worker that account, or %s for any.", r.Account, w.WorkerID, AnyAccount)
			}
			continue
		}
		if w.NotReady != "" {
			if found.Kind == ObstacleNoWorker {
				found.Message = fmt.Sprintf("Worker %s is not ready: %s", w.WorkerID, w.NotReady)
			}
			continue
		}
		found = t.blocks(r.Site, accountOf(r.Account, w.Account))
		if found == nil {
			return nil
		}
	}
	return found
}

func (t laneState) blocks(site, account string) *Obstacle {
	switch holder := t.holder(site, account); {
	case t.paused(""):
		return &Obstacle{Kind: ObstaclePaused, Message: "The gateway is paused."}
	case t.paused(account):
		return &Obstacle{Kind: ObstaclePaused, Message: fmt.Sprintf("Account %s is paused.", account)}
	case holder != "" && t.scope == ScopeGlobal:
		return &Obstacle{Kind: ObstacleLaneBusy, TaskID: holder, Message: fmt.Sprintf(
			"Task %s holds the lane. The gateway's scope is global, so it runs one task at a time.", holder)}
	case holder != "":
		return &Obstacle{Kind: ObstacleLaneBusy, TaskID: holder, Message: fmt.Sprintf("Task %s holds the lane.", holder)}
	}
	return nil
}

// otherAccount reports whether a and b both name an account, and not the same one.
func otherAccount(a, b string) bool {
	return a != b && a != "" && b != "" && a != AnyAccount && b != AnyAccount
}
