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

// accountOf is the account that a task has in the hands of a worker that declares one.
func accountOf(named, declared string) string {
	if named != "" || declared == AnyAccount {
		return named
	}
	return declared
}

// traffic is what keeps queued tasks waiting. Lanes are worked out from the
// active tasks and not read from the store, so they hold when the scope changes.
type traffic struct {
	scope  Scope
	busy   map[lane]string // the task that holds each
	pauses []Pause
}

func newTraffic(scope Scope, active []ActiveTask, pauses []Pause) traffic {
	t := traffic{scope, make(map[lane]string, len(active)), pauses}
	for _, a := range active {
		t.occupy(a.TaskID, a.Site, a.Account)
	}
	return t
}

func (t traffic) occupy(taskID, site, account string) { t.busy[t.scope.lane(site, account)] = taskID }

func (t traffic) holder(site, account string) string { return t.busy[t.scope.lane(site, account)] }

func (t traffic) paused(account string) bool {
	return slices.ContainsFunc(t.pauses, func(p Pause) bool { return p.Account == "" || p.Account == account })
}

// standstill reports whether no task at all can start.
func (t traffic) standstill() bool {
	return t.paused("") || t.scope == ScopeGlobal && len(t.busy) > 0
}

// admits reports whether the worker may start the route's first task now.
func (t traffic) admits(req *LeaseRequest, r Route) bool {
	account := accountOf(r.Account, req.Account)
	return req.fits(r) && !t.paused(account) && t.holder(r.Site, account) == ""
}

// obstacle says what a task on the route waits for, or nil if it is only
// waiting for its turn.
func (t traffic) obstacle(r Route, workers []Worker) *Obstacle {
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
		if found = t.blocks(r.Site, accountOf(r.Account, w.Account)); found == nil {
			return nil
		}
	}
	return found
}

func (t traffic) blocks(site, account string) *Obstacle {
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
