package webhook

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
)

const (
	// idlePoll is how soon a sender finds the deliveries that another gateway left.
	idlePoll = 5 * time.Second
	// claimMargin is the time that a sender has to record an attempt, after its timeout.
	claimMargin = 15 * time.Second
)

// sender makes the attempts for one endpoint. One transaction records those that
// have ended and claims the next, and none is open during a request.
type sender struct {
	*Dispatcher
	to       *target
	done     chan outcome
	inFlight int
	// ended holds outcomes until the database has them.
	ended []outcome
	// heldUntil is when the endpoint's Retry-After runs out.
	heldUntil time.Time
}

func newSender(d *Dispatcher, to *target) *sender {
	return &sender{Dispatcher: d, to: to, done: make(chan outcome, d.cfg.MaxInFlight)}
}

func (s *sender) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause, err := s.step(ctx)
		if err != nil && ctx.Err() == nil {
			s.cfg.Logger.Warn("cannot update webhook deliveries; trying again", "endpoint", s.to.name, "error", err)
			pause = failurePause
		}
		select {
		case o := <-s.done:
			s.collect(o)
			s.collectTheRest()
		case <-s.to.wake:
		case <-time.After(pause):
		case <-ctx.Done():
		}
		for len(s.done) > 0 {
			s.collect(<-s.done)
		}
	}
	for s.inFlight > 0 {
		s.collect(<-s.done)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqldb.LockWait)
	defer cancel()
	if _, err := s.recordAndClaim(ctx, 0); err != nil {
		s.cfg.Logger.Warn("cannot record the last webhook attempts; they will be made again", "endpoint", s.to.name, "error", err)
	}
}

// takeOverClaims makes the attempts that a crash interrupted due at once, without
// waiting for their claims to run out. It is only for SQLite, where no other gateway
// holds any.
func (d *Dispatcher) takeOverClaims(ctx context.Context, t *target) error {
	if sqldb.IsPostgres(d.db) {
		return nil
	}
	_, err := d.exec(ctx, `UPDATE webhook_deliveries SET claim = '', next_attempt_at = ?
		WHERE endpoint = ? AND next_attempt_at IS NOT NULL AND claim <> ''`, sqldb.At(d.now()), t.name)
	return err
}

func (s *sender) collect(o outcome) {
	s.inFlight--
	s.ended = append(s.ended, o)
	if until := o.at.Add(min(o.retryAfter, s.cfg.MaxBackoff)); o.retryAfter > 0 && until.After(s.heldUntil) {
		s.heldUntil = until
	}
}

// collectTheRest gives the other open requests a moment, so that they share a write.
func (s *sender) collectTheRest() {
	for moment := time.After(writePause); s.inFlight > 0; {
		select {
		case o := <-s.done:
			s.collect(o)
		case <-moment:
			return
		}
	}
}

// step starts the attempts that are due, and returns how long there is nothing to do.
func (s *sender) step(ctx context.Context) (time.Duration, error) {
	var next sqldb.Time
	err := s.deliveries().ColumnExpr("min(next_attempt_at)").
		Where("endpoint = ? AND next_attempt_at IS NOT NULL", s.to.name).Scan(ctx, &next)
	if err != nil {
		return 0, err
	}
	now, room, pause := s.now(), s.cfg.MaxInFlight-s.inFlight, idlePoll
	if !next.IsZero() && room > 0 {
		pause = min(max(next.Sub(now), s.heldUntil.Sub(now), 0), idlePoll)
	}
	if pause > 0 {
		room = 0
	}
	if len(s.ended) > 0 {
		pause = 0 // they may be due again before next
	}
	claimed, err := s.recordAndClaim(ctx, room)
	for _, r := range claimed {
		s.inFlight++
		go func() { s.done <- s.attempt(ctx, s.to, r) }()
	}
	return pause, err
}

// recordAndClaim records the attempts that have ended, and claims up to room deliveries.
func (s *sender) recordAndClaim(ctx context.Context, room int) (claimed []row, err error) {
	if len(s.ended) == 0 && room == 0 {
		return nil, nil
	}
	died := false
	err = s.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		for _, o := range s.ended {
			r := s.cfg.rowAfter(o)
			died = died || r.AlertDue
			if err := saveAttempt(ctx, tx, r); err != nil {
				return err
			}
		}
		if room > 0 {
			claimed, err = s.claim(ctx, tx, room)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.ended = nil
	if died {
		s.jobs.Nudge(alertsJob)
	}
	return claimed, nil
}

func (s *sender) claim(ctx context.Context, tx bun.Tx, room int) ([]row, error) {
	now := s.now()
	var rows []row
	err := tx.NewSelect().Model(&rows).Where("endpoint = ? AND next_attempt_at <= ?", s.to.name, sqldb.At(now)).
		OrderExpr("next_attempt_at, id").Limit(int64(room)).Scan(ctx)
	if len(rows) == 0 || err != nil {
		return nil, err
	}
	claim, ids := rand.Text(), make([]int64, len(rows))
	for i := range rows {
		rows[i].Claim, ids[i] = claim, rows[i].ID
	}
	_, err = exec(ctx, tx, "UPDATE webhook_deliveries SET claim = ?, next_attempt_at = ? WHERE id IN (?)",
		claim, sqldb.At(now.Add(s.cfg.Timeout+claimMargin)), bun.List(ids))
	return rows, err
}

// saveAttempt saves a row after its attempt, unless its claim ran out and the row was taken over.
func saveAttempt(ctx context.Context, tx bun.Tx, r row) error {
	_, err := exec(ctx, tx, `UPDATE webhook_deliveries
		SET claim = '', status = ?, attempts = ?, next_attempt_at = ?, last_attempt_at = ?, last_status = ?, last_error = ?,
			alert_due = (alert_due OR ?)
		WHERE id = ? AND claim = ?`,
		r.Status, r.Attempts, r.NextAttemptAt, r.LastAttemptAt, r.LastStatus, r.LastError, r.AlertDue, r.ID, r.Claim)
	return err
}
