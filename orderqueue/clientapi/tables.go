package clientapi

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
)

const component = "clientapi"

// The JSON is the last column of each table, so that SQLite reads the others without it.
const schema = `
CREATE TABLE client_claims (
	request_hash {{key}} PRIMARY KEY,
	client_id    {{key}} NOT NULL,
	claimed_at   {{time}} NOT NULL,
	task_id      {{key}} NOT NULL,
	claim_id     TEXT NOT NULL,
	task         TEXT NOT NULL
);
CREATE INDEX client_claims_task ON client_claims (task_id, client_id);
CREATE TABLE client_submissions (
	seq             {{id}},
	result_id       TEXT NOT NULL,
	client_id       {{key}} NOT NULL,
	idempotency_key {{key}} NOT NULL,
	digest          TEXT NOT NULL,
	task_id         {{key}} NOT NULL,
	is_failure      BOOLEAN NOT NULL,
	accepted_at     {{time}} NOT NULL,
	claim_id        TEXT NOT NULL,
	task_version    BIGINT NOT NULL,
	task_status     TEXT NOT NULL,
	body            TEXT NOT NULL,
	UNIQUE (client_id, idempotency_key)
);
CREATE INDEX client_submissions_task ON client_submissions (task_id);
CREATE INDEX client_submissions_pending ON client_submissions (seq) WHERE task_status = '';
`

// claim is one claim request. Until it has a task, the row only says that some
// gateway is answering the request.
type claim struct {
	bun.BaseModel `bun:"table:client_claims"`

	RequestHash string `bun:",pk"`
	ClientID    string
	ClaimedAt   sqldb.Time
	TaskID      string
	// ClaimID is the claim of a purchase's lease in the queue.
	ClaimID string
	// Task is the JSON that the client got.
	Task string
}

func (c *claim) task() (*Task, error) {
	var task Task
	return &task, json.Unmarshal([]byte(c.Task), &task)
}

// submission is a result or a failure.
type submission struct {
	bun.BaseModel `bun:"table:client_submissions"`

	Seq            int64 `bun:",pk"`
	ResultID       string
	ClientID       string
	IdempotencyKey string
	Digest         string
	TaskID         string
	IsFailure      bool
	AcceptedAt     sqldb.Time
	// ClaimID and TaskVersion name the lease that it speaks for.
	ClaimID     string
	TaskVersion int
	// TaskStatus is empty until the queue or the channel has the submission.
	TaskStatus string
	Body       string
}

func (s *submission) receipt() Receipt {
	receipt := Receipt{Accepted: true, ResultID: s.ResultID, AcceptedAt: s.AcceptedAt.Time}
	if s.IsFailure {
		receipt.TaskStatus = s.TaskStatus
	}
	return receipt
}

func (s *submission) exported() Submission {
	return Submission{
		ResultID: s.ResultID, ClientID: s.ClientID, Key: s.IdempotencyKey,
		IsFailure: s.IsFailure, Body: json.RawMessage(s.Body), AcceptedAt: s.AcceptedAt.Time,
	}
}

// tables is the package's SQL. No method calls the queue, which on SQLite
// would wait for the lock that the method holds.
type tables struct{ db *bun.DB }

func (t tables) write(ctx context.Context, fn func(context.Context, bun.Tx) error) error {
	return sqldb.Write(ctx, t.db, component, fn)
}

// putClaim saves c, unless its request has a task, or keep says that the row must
// stay. It returns the row as it was before, which is zero for a new request.
func (t tables) putClaim(ctx context.Context, c *claim, keep func(before *claim) bool) (before claim, saved bool, err error) {
	err = t.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		err := tx.NewSelect().Model(&before).Where("request_hash = ?", c.RequestHash).Scan(ctx)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			_, err = tx.NewInsert().Model(c).Exec(ctx)
		case err != nil, before.TaskID != "", keep(&before):
			return err
		default:
			_, err = tx.NewUpdate().Model(c).WherePK().Exec(ctx)
		}
		saved = err == nil
		return err
	})
	return before, saved, err
}

// unreserve forgets a request that got no task.
func (t tables) unreserve(ctx context.Context, requestHash string) error {
	return t.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.NewDelete().Model((*claim)(nil)).Where("request_hash = ? AND task_id = ''", requestHash).Exec(ctx)
		return err
	})
}

// claimsOf returns each time that the client got the task, newest first.
func (t tables) claimsOf(ctx context.Context, clientID, taskID string) (claims []claim, err error) {
	err = t.db.NewSelect().Model(&claims).Where("task_id = ? AND client_id = ? AND task_id <> ''", taskID, clientID).
		Order("claimed_at DESC").Scan(ctx)
	return claims, err
}

// submissionByKey returns nil if the client has not used the key.
func submissionByKey(ctx context.Context, db bun.IDB, clientID, key string) (*submission, error) {
	var s submission
	err := db.NewSelect().Model(&s).ExcludeColumn("body").Where("client_id = ? AND idempotency_key = ?", clientID, key).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &s, err
}

// add saves s, unless its key is in use, and returns what the key then stands for.
func (t tables) add(ctx context.Context, s *submission) (stored *submission, err error) {
	err = t.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.NewInsert().Model(s).ExcludeColumn("seq").On("CONFLICT (client_id, idempotency_key) DO NOTHING").Exec(ctx)
		if err == nil {
			stored, err = submissionByKey(ctx, tx, s.ClientID, s.IdempotencyKey)
		}
		return err
	})
	return stored, err
}

// oldestPending returns nil if every submission has been passed on.
func (t tables) oldestPending(ctx context.Context) (*submission, error) {
	var s submission
	err := t.db.NewSelect().Model(&s).Where("task_status = ''").Order("seq").Limit(1).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &s, err
}

// markPassedOn keeps the first status, so that every receipt for the key is the same.
func (t tables) markPassedOn(ctx context.Context, seq int64, taskStatus string, redacted bool) error {
	return t.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		update := tx.NewUpdate().Model((*submission)(nil)).Set("task_status = ?", taskStatus)
		if redacted {
			update.Set("body = ?", redactedJSON)
		}
		_, err := update.Where("seq = ? AND task_status = ''", seq).Exec(ctx)
		return err
	})
}

func (t tables) submissionsOf(ctx context.Context, taskID string) (rows []submission, err error) {
	err = t.db.NewSelect().Model(&rows).Where("task_id = ?", taskID).Order("seq").Scan(ctx)
	return rows, err
}
