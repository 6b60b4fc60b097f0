package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	queryFirstPause   = 250 * time.Millisecond
	queryLongestPause = 30 * time.Second
	// lastAnswerTimeout is how long a worker that is shutting down tries to answer.
	lastAnswerTimeout = 5 * time.Second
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
	case c.DefaultMaxPages < 0 || c.DefaultMaxPages > maxQueryPages:
		return c, fmt.Errorf("Config.Queries.DefaultMaxPages is %d: it must be 1 to %d", c.DefaultMaxPages, maxQueryPages)
	case c.MaxResultBytes < 0:
		return c, fmt.Errorf("Config.Queries.MaxResultBytes is %d: it must be positive", c.MaxResultBytes)
	}
	c.Timeout = cmp.Or(c.Timeout, 2*time.Minute)
	c.DefaultMaxPages = cmp.Or(c.DefaultMaxPages, 3)
	c.MaxResultBytes = cmp.Or(c.MaxResultBytes, 1<<20)
	return c, nil
}

// queryServer answers the account's queries.
type queryServer struct {
	cfg                         QueryConfig
	workerID, siteName, account string
	zone                        *time.Location
	leaseWait                   time.Duration
	shop                        Shop
	reader                      *shopReader
	// onOrderRead is given each order's page, which may have news for a task.
	onOrderRead func(ctx context.Context, number string, detail OrderDetail)
	log         *slog.Logger
}

// run answers queries, one at a time, until ctx ends. Nothing that goes
// wrong ends it sooner.
func (s *queryServer) run(ctx context.Context) {
	if s.cfg.Gateway == nil {
		return
	}
	backoff := wait.Backoff{First: queryFirstPause, Max: queryLongestPause}
	for ctx.Err() == nil {
		asked := time.Now()
		found, err := s.nextQuery(ctx, s.leaseWait)
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot serve queries; trying again", "error", err)
			_ = backoff.Sleep(ctx, err) // the loop checks ctx
			continue
		}
		backoff.Reset()
		if !found {
			_ = wait.Sleep(ctx, queryFirstPause-time.Since(asked)) // a gateway that is shutting down answers at once
		}
	}
}

// answerWaiting answers the queries that are waiting, and waits for no other.
func (s *queryServer) answerWaiting(ctx context.Context) (err error) {
	for found := s.cfg.Gateway != nil; found && err == nil; {
		found, err = s.nextQuery(ctx, 0)
	}
	return err
}

// nextQuery leases one query and answers it. With no poll, it never pauses.
func (s *queryServer) nextQuery(ctx context.Context, poll time.Duration) (found bool, err error) {
	defer s.recoverQuery(&err)
	lease, err := s.cfg.Gateway.Lease(ctx, accountquery.LeaseRequest{
		WorkerID: s.workerID, Site: s.siteName, Account: s.account, Kinds: accountquery.DefaultKinds(), Wait: poll,
	})
	if lease == nil || err != nil {
		return false, err
	}
	ttl := cmp.Or(lease.TTL(), s.cfg.Timeout*3/2)
	var retryUntil time.Time
	if poll > 0 {
		retryUntil = time.Now().Add(ttl)
	}
	// A tenth of the lease is kept for the answer, which is worth nothing after it.
	result, failure := s.runQuery(ctx, lease.Query, min(s.cfg.Timeout, ttl-ttl/10))
	err = s.answerQuery(ctx, lease, result, failure, retryUntil)
	if errors.Is(err, accountquery.ErrLeaseLost) || errors.Is(err, accountquery.ErrNotFound) {
		s.log.Info("dropped the answer to a query whose lease is over", "query_id", lease.ID, "attempt", lease.Attempt)
		return true, nil
	}
	return true, err
}

// runQuery reads the site within timeout.
func (s *queryServer) runQuery(ctx context.Context, q accountquery.Query, timeout time.Duration) (result queryResult, err error) {
	defer s.recoverQuery(&err)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err = s.readForQuery(bounded, q)
	switch {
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
func (s *queryServer) answerQuery(ctx context.Context, lease *accountquery.Lease, result queryResult, failure error, retryUntil time.Time) error {
	answer := accountquery.Answer{QueryID: lease.ID, WorkerID: s.workerID, Attempt: lease.Attempt}
	limit := min(s.cfg.MaxResultBytes, cmp.Or(lease.MaxResultBytes, s.cfg.MaxResultBytes))
	if failure == nil && s.cfg.OmitRaw {
		result.dropRaw()
	}
	for failure == nil {
		whole := answer
		whole.Success = true
		whole.Result, failure = encodeQueryResult(result, limit)
		if failure == nil {
			err := s.sendQueryAnswer(ctx, whole, retryUntil)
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
	s.log.Warn("query failed", "query_id", lease.ID, "kind", lease.Kind, "code", answer.ErrorCode, "error", failure)
	return s.sendQueryAnswer(ctx, answer, retryUntil)
}

// sendQueryAnswer outlasts ctx by a little, so that a shutdown leaves no query unanswered.
func (s *queryServer) sendQueryAnswer(ctx context.Context, answer accountquery.Answer, retryUntil time.Time) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = wait.Sleep(sending, lastAnswerTimeout)
		cancel()
	})()
	backoff := wait.Backoff{First: queryFirstPause, Max: queryLongestPause}
	for {
		pause := backoff.Next()
		err := s.cfg.Gateway.Answer(sending, answer)
		if !coded.Transient(err) || ctx.Err() != nil || time.Until(retryUntil) < pause {
			return err
		}
		_ = wait.Sleep(ctx, max(pause, coded.RetryAfter(err)))
	}
}

func (s *queryServer) recoverQuery(err *error) {
	if p := recover(); p != nil {
		s.log.Error("panic while serving a query", "panic", p, "stack", string(debug.Stack()))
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
