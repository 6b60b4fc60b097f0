package clientapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

// collectSeparator is in no id of a task or a query, and needs no escape in a URL.
const collectSeparator = "~"

// CollectID returns the id under which clients know a query, such as "aq-1~17". It
// is never a purchase's id, nor that of a later query which reuses the query's id.
func CollectID(q accountquery.Query) string {
	return fmt.Sprintf("%s%s%d", q.ID, collectSeparator, q.Seq)
}

func typeOf(taskID string) TaskType {
	if strings.Contains(taskID, collectSeparator) {
		return TypeCollect
	}
	return TypePurchase
}

func collectTask(q *accountquery.Query) *Task {
	return &Task{
		ID: CollectID(*q), Type: TypeCollect, Mode: orderqueue.ModeDryRun, Version: q.Attempts,
		Payload: q.Params, CreatedAt: q.CreatedAt, UpdatedAt: q.UpdatedAt,
	}
}

func (s *Server) leaseCollect(ctx context.Context, clientID string) (*Task, error) {
	lease, err := s.cfg.Queries.Lease(ctx, accountquery.LeaseRequest{WorkerID: clientID, Site: s.cfg.Site, Kinds: []accountquery.Kind{KindCollect}})
	if lease == nil || err != nil {
		return nil, err
	}
	return collectTask(&lease.Query), nil
}

// unsavedCollect finds a query that was leased to the client since a time, and that
// no claim has. The channel has no claim ids by which a repeat could find it.
func (s *Server) unsavedCollect(ctx context.Context, clientID string, since time.Time) (*Task, error) {
	const most = 500 // a client has one lease at a time, so this covers as many clients
	leased, err := s.cfg.Queries.List(ctx, accountquery.Filter{Status: accountquery.StatusLeased, Kind: KindCollect, Site: s.cfg.Site, Limit: most})
	for _, query := range leased.Items {
		if query.LeaseOwner != clientID || query.UpdatedAt.Before(since) {
			continue
		}
		task := collectTask(&query)
		claims, err := s.tables.claimsOf(ctx, clientID, task.ID)
		if err != nil {
			return nil, err
		}
		if len(claims) == 0 {
			return task, nil
		}
	}
	return nil, err
}

// findQuery returns nil if the query never existed, or was deleted after its retention.
func (s *Server) findQuery(ctx context.Context, taskID string) (*accountquery.Query, error) {
	if s.cfg.Queries == nil {
		return nil, nil
	}
	queryID, _, _ := strings.Cut(taskID, collectSeparator)
	query, err := s.cfg.Queries.Get(ctx, queryID)
	if errors.Is(err, accountquery.ErrNotFound) || err == nil && CollectID(query) != taskID {
		return nil, nil
	}
	return &query, err
}

func (s *Server) holdsCollect(ctx context.Context, _ *claim, task *Task) (bool, error) {
	query, err := s.findQuery(ctx, task.ID)
	return query != nil && query.Status == accountquery.StatusLeased && query.Attempts == task.Version, err
}

// passOnCollect answers the query, and returns its status. The channel takes no
// late answer, so such a submission is kept only in our table.
func (s *Server) passOnCollect(ctx context.Context, sub *submission) (string, error) {
	query, err := s.findQuery(ctx, sub.TaskID)
	if query == nil || err != nil {
		return string(accountquery.StatusExpired), err
	}
	body := objectOf([]byte(sub.Body))
	answer := accountquery.Answer{QueryID: query.ID, WorkerID: sub.ClientID, Attempt: sub.TaskVersion}
	if sub.IsFailure {
		answer.ErrorMessage = describeFailure(body)
	} else {
		answer.Success, answer.Result = true, body["pdd_data"]
	}
	err = s.cfg.Queries.Answer(ctx, answer)
	if e, ok := errors.AsType[*coded.Error](err); ok && (e.Code == coded.TooLarge || e.Code == coded.Invalid) {
		answer.Success, answer.Result, answer.ErrorCode = false, nil, accountquery.Reason(orderqueue.ReasonTooLarge)
		answer.ErrorMessage = fmt.Sprintf("%s; the whole is kept as %s", e.Msg, sub.ResultID)
		err = s.cfg.Queries.Answer(ctx, answer)
	}
	if coded.Transient(err) {
		return "", err
	}
	query, err = s.findQuery(ctx, sub.TaskID)
	if query == nil || err != nil {
		return string(accountquery.StatusExpired), err
	}
	return string(query.Status), nil
}
