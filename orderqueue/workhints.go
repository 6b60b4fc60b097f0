package orderqueue

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// loggedWarnings are the warnings about two defaults that keep tasks waiting. Each is logged once.
type loggedWarnings struct{ scope, account atomic.Bool }

func (w *jobWorker) warnOfScope(ctx context.Context, lease *Lease) {
	if lease.Scope == ScopeGlobal && w.cfg.Concurrency > 1 && !w.warned.scope.Swap(true) {
		w.cfg.Logger.WarnContext(ctx, "the queue's scope is global, so it runs one task at a time whatever Concurrency says; "+
			"set Config.Scope to ScopeSite or ScopeAccount", "concurrency", w.cfg.Concurrency)
	}
}

// warnOfAccount follows a lease call that found nothing. A worker token may not
// list tasks; then only the task's WaitingFor and the alert task_unclaimed tell.
func (w *jobWorker) warnOfAccount(ctx context.Context) {
	lister, ok := w.source.(interface {
		List(ctx context.Context, f Filter) (Page[Task], error)
	})
	if !ok || w.cfg.Account != "" || !w.cfg.Logger.Enabled(ctx, slog.LevelWarn) || w.warned.account.Swap(true) {
		return
	}
	page, err := lister.List(ctx, Filter{Statuses: []Status{StatusQueued}, Site: w.cfg.Site, Paging: Paging{Limit: 1}})
	if len(page.Items) == 0 || page.Items[0].Account == "" {
		w.warned.account.Store(wraps(err, ErrForbidden) || wraps(err, ErrUnauthorized))
		return
	}
	w.cfg.Logger.WarnContext(ctx, "a task waits that names an account, and this worker takes none of those; "+
		"set WorkConfig.Account to it, or to AnyAccount", "task", page.Items[0].ID, "account", page.Items[0].Account)
}
