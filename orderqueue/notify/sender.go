package notify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// maxReadings is how many readings a burst may hold its message back.
const maxReadings = 6

// sender sends the messages for one service.
type sender struct {
	cfg     Config
	queue   Queue
	service *service
	record  sentRecord

	// The burst that is being gathered: its size, and for how many readings it has grown.
	gathered, readings int

	mu     sync.Mutex
	status orderqueue.Routine
}

func (s *sender) run(ctx context.Context) {
	retry := wait.Backoff{First: s.cfg.Gather, Max: 60 * s.cfg.Gather}
	for ctx.Err() == nil {
		pause := s.cfg.Gather
		err := s.step(ctx)
		switch {
		case err == nil:
			retry.Reset()
		case ctx.Err() == nil:
			pause = retry.Next()
			s.cfg.Logger.Warn("cannot send a notification; trying again", "in", pause, "error", err)
			s.updateStatus(func(r *orderqueue.Routine) { r.LastError, r.LastErrorAt = err.Error(), s.cfg.Now() })
		}
		_ = wait.Sleep(ctx, pause) // the loop's condition sees the end of ctx
	}
}

// step reads what is open, and sends a message unless the burst is still growing.
func (s *sender) step(ctx context.Context) error {
	unsent, closed, err := s.changes(ctx)
	if err != nil {
		return err
	}
	if len(unsent) > s.gathered && s.readings < maxReadings {
		s.gathered, s.readings = len(unsent), s.readings+1
		return nil
	}
	if len(unsent)+len(closed) > 0 {
		err = s.sendInTurn(ctx, len(unsent) > 0)
	}
	if err == nil {
		s.gathered, s.readings = 0, 0
	}
	return err
}

// changes returns what the service has not been told, and the keys of what it has
// been told and is closed now.
func (s *sender) changes(ctx context.Context) (unsent []item, closed []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.LockWait)
	defer cancel()
	sent, err := s.record.sentKeys(ctx) // first, or what another gateway tells meanwhile would look closed
	if err != nil {
		return nil, nil, err
	}
	open, err := openItems(ctx, s.queue)
	if err != nil {
		return nil, nil, err
	}
	for _, it := range open {
		if !sent[it.key] {
			unsent = append(unsent, it)
		}
		delete(sent, it.key)
	}
	return unsent, slices.Collect(maps.Keys(sent)), nil
}

// sendInTurn takes the turn to send to this service, and updates the record. If withMessage
// is set, it also sends the new items.
func (s *sender) sendInTurn(ctx context.Context, withMessage bool) error {
	now := s.cfg.Now()
	taken, err := s.record.takeTurn(ctx, now, now.Add(s.cfg.Timeout+3*sqldb.LockWait))
	if !taken || err != nil {
		return err
	}
	unsent, closed, err := s.changes(ctx) // again, as the turn before this one may have told it
	if err == nil && withMessage && len(unsent) > 0 {
		err = s.send(ctx, unsent)
	}
	if err != nil || !withMessage {
		unsent = nil
	}
	// Also at shutdown, or the next start would wait for the turn and repeat the message.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqldb.LockWait)
	defer cancel()
	return errors.Join(err, s.record.endTurn(ctx, unsent, closed))
}

func (s *sender) send(ctx context.Context, unsent []item) error {
	m, err := composer{s.cfg, s.queue}.compose(ctx, unsent, s.service.maxBytes())
	if err != nil {
		return err
	}
	if err := s.service.send(ctx, m); err != nil {
		return err
	}
	s.cfg.Logger.Info("sent a notification", "service", s.service.name, "items", len(unsent))
	s.updateStatus(func(r *orderqueue.Routine) { r.LastSuccessAt = s.cfg.Now() })
	return nil
}

func (s *sender) updateStatus(change func(*orderqueue.Routine)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
}

func (s *sender) routine() orderqueue.Routine {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	status.Name = "notify-" + s.service.name
	return status
}
