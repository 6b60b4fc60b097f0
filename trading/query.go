package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	queryFirstPause   = 250 * time.Millisecond
	queryLongestPause = 30 * time.Second
	// queryFarewell is how long a worker that is shutting down tries to answer.
	queryFarewell = 5 * time.Second
)

// QueryGateway is the query channel as a worker uses it. *accountquery.Channel
// and *queryhttp.Client are both one.
type QueryGateway interface {
	Lease(ctx context.Context, request accountquery.LeaseRequest) (*accountquery.Lease, error)
	Answer(ctx context.Context, answer accountquery.Answer) error
}

// QueryConfig sets up the answering of account queries. The worker takes the
// kinds order_list, order_detail and item_detail, and leaves any other to other workers.
type QueryConfig struct {
	// Gateway is where queries come from. Without one, the worker answers none.
	Gateway QueryGateway
	// Timeout bounds one query, including its wait for a checkout to end. It is
	// shortened to fit the query's lease. The default is 2 minutes.
	Timeout time.Duration
	// DefaultMaxPages limits an order_list that names no max_pages. It is 1 to 20,
	// and 3 by default.
	DefaultMaxPages int
	// MaxResultBytes limits a result, as does the gateway. A larger one loses its
	// raw data, and fails if that is not enough. The default is 1 MiB.
	MaxResultBytes int
	// OmitRaw leaves the site's raw data out of every result. That data can hold
	// names, addresses and phone numbers, which the gateway would then keep.
	OmitRaw bool
}

func (c QueryConfig) withDefaults() (QueryConfig, error) {
	switch {
	case c.Timeout < 0:
		return c, fmt.Errorf("Config.Queries.Timeout is %s: it must be positive", c.Timeout)
	case c.DefaultMaxPages < 0 || c.DefaultMaxPages > queryMostPages:
		return c, fmt.Errorf("Config.Queries.DefaultMaxPages is %d: it must be 1 to %d", c.DefaultMaxPages, queryMostPages)
	case c.MaxResultBytes < 0:
		return c, fmt.Errorf("Config.Queries.MaxResultBytes is %d: it must be positive", c.MaxResultBytes)
	}
	c.Timeout = cmp.Or(c.Timeout, 2*time.Minute)
	c.DefaultMaxPages = cmp.Or(c.DefaultMaxPages, 3)
	c.MaxResultBytes = cmp.Or(c.MaxResultBytes, 1<<20)
	return c, nil
}

// serveQueries answers queries, one at a time, until ctx ends. Nothing that goes
// wrong ends it sooner.
func (w *Worker) serveQueries(ctx context.Context) {
	if w.cfg.Queries.Gateway == nil {
		return
	}
	for pause := queryFirstPause; ctx.Err() == nil; {
		asked := time.Now()
		found, err := w.nextQuery(ctx, w.cfg.LeaseWait)
		if err != nil && ctx.Err() == nil {
			w.log.Warn("cannot serve queries; trying again", "error", err, "pause", pause)
			_ = sleep(ctx, max(pause, coded.RetryAfter(err)), nil)
			pause = min(2*pause, queryLongestPause)
			continue
		}
		if pause = queryFirstPause; !found {
			_ = sleep(ctx, pause-time.Since(asked), nil) // a gateway that is shutting down answers at once
		}
	}
}

// answerQueries answers the queries that are waiting, and waits for no other.
func (w *Worker) answerQueries(ctx context.Context) (err error) {
	for found := w.cfg.Queries.Gateway != nil; found && err == nil; {
		found, err = w.nextQuery(ctx, 0)
	}
	return err
}

// nextQuery leases one query and answers it. With no wait, it never pauses.
func (w *Worker) nextQuery(ctx context.Context, wait time.Duration) (found bool, err error) {
	defer w.recoverQuery(&err)
	lease, err := w.cfg.Queries.Gateway.Lease(ctx, accountquery.LeaseRequest{
		WorkerID: w.cfg.WorkerID, Site: w.cfg.SiteName, Account: w.cfg.Account, Kinds: accountquery.DefaultKinds(), Wait: wait,
	})
	if lease == nil || err != nil {
		return false, err
	}
	ttl := cmp.Or(lease.TTL(), w.cfg.Queries.Timeout*3/2)
	var retryUntil time.Time
	if wait > 0 {
		retryUntil = time.Now().Add(ttl)
	}
	// A tenth of the lease is kept for the answer, which is worth nothing after it.
	result, failure := w.runQuery(ctx, lease.Query, min(w.cfg.Queries.Timeout, ttl-ttl/10))
	err = w.answerQuery(ctx, lease, result, failure, retryUntil)
	if errors.Is(err, accountquery.ErrLeaseLost) || errors.Is(err, accountquery.ErrNotFound) {
		w.log.Info("dropped the answer to a query whose lease is over", "query_id", lease.ID, "attempt", lease.Attempt)
		return true, nil
	}
	return true, err
}

// runQuery reads the site within timeout.
func (w *Worker) runQuery(ctx context.Context, q accountquery.Query, timeout time.Duration) (result queryResult, err error) {
	defer w.recoverQuery(&err)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch result, err = w.readForQuery(bounded, q); {
	case err == nil:
	case ctx.Err() != nil:
		err = failQuery(orderqueue.ReasonTimedOut, "the worker shut down before it could answer")
	case bounded.Err() != nil:
		err = failQuery(orderqueue.ReasonTimedOut, "no result within %s, the wait for the account included: %v", timeout, err)
	}
	return result, err
}

// answerQuery sends the fullest answer that fits: the whole result, the result
// without its raw data, or a failure. A proxy may refuse what the gateway would
// take, so a refusal counts as not fitting.
func (w *Worker) answerQuery(ctx context.Context, lease *accountquery.Lease, result queryResult, failure error, retryUntil time.Time) error {
	answer := accountquery.Answer{QueryID: lease.ID, WorkerID: w.cfg.WorkerID, Attempt: lease.Attempt}
	limit := min(w.cfg.Queries.MaxResultBytes, cmp.Or(lease.MaxResultBytes, w.cfg.Queries.MaxResultBytes))
	if failure == nil && w.cfg.Queries.OmitRaw {
		result.dropRaw()
	}
	for failure == nil {
		whole := answer
		whole.Success = true
		if whole.Result, failure = encodeQueryResult(result, limit); failure == nil {
			err := w.sendQueryAnswer(ctx, whole, retryUntil)
			if !errors.Is(err, accountquery.ErrTooLarge) && !errors.Is(err, accountquery.ErrInvalid) {
				return err
			}
			failure = failQuery(orderqueue.ReasonTooLarge, "the gateway refused the result: %v", err)
		}
		if result.dropRaw() {
			failure = nil
		}
	}
	answer.ErrorCode, answer.ErrorMessage = queryReason(failure), failure.Error()
	w.log.Warn("query failed", "query_id", lease.ID, "kind", lease.Kind, "code", answer.ErrorCode, "error", failure)
	return w.sendQueryAnswer(ctx, answer, retryUntil)
}

// sendQueryAnswer outlasts ctx by a little, so that a shutdown leaves no query unanswered.
func (w *Worker) sendQueryAnswer(ctx context.Context, answer accountquery.Answer, retryUntil time.Time) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = sleep(sending, queryFarewell, nil)
		cancel()
	})()
	for pause := queryFirstPause; ; pause = min(2*pause, queryLongestPause) {
		err := w.cfg.Queries.Gateway.Answer(sending, answer)
		if !coded.Transient(err) || ctx.Err() != nil || time.Until(retryUntil) < pause {
			return err
		}
		_ = sleep(ctx, max(pause, coded.RetryAfter(err)), nil)
	}
}

func (w *Worker) recoverQuery(err *error) {
	if p := recover(); p != nil {
		w.log.Error("panic while serving a query", "panic", p, "stack", string(debug.Stack()))
		*err = failQuery(orderqueue.Reason(coded.Internal), "the worker panicked: %v", p)
	}
}

// queryFailure is a failure that is not the site's, and so brings its own reason.
type queryFailure struct {
	reason  orderqueue.Reason
	message string
}

func (f *queryFailure) Error() string { return f.message }

func failQuery(reason orderqueue.Reason, format string, args ...any) error {
	return &queryFailure{reason: reason, message: fmt.Sprintf(format, args...)}
}

func queryReason(err error) accountquery.Reason {
	if own, ok := errors.AsType[*queryFailure](err); ok {
		return accountquery.Reason(own.reason)
	}
	return accountquery.Reason(reasonFor(err))
}
