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

// mostReadings is how many readings a burst may hold its message back.
const mostReadings = 6

// sender keeps one service told.
type sender struct {
	cfg     Config
	queue   Queue
	service *service
	record  record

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
			s.note(func(r *orderqueue.Routine) { r.LastError, r.LastErrorAt = err.Error(), s.cfg.Now() })
		}
		_ = wait.Sleep(ctx, pause) // the loop's condition sees the end of ctx
	}
}

// step reads what is open, and sends a message unless the burst is still growing.
func (s *sender) step(ctx context.Context) error {
	news, closed, err := s.changes(ctx)
	if err != nil {
		return err
	}
	if len(news) > s.gathered && s.readings < mostReadings {
		s.gathered, s.readings = len(news), s.readings+1
		return nil
	}
	if len(news)+len(closed) > 0 {
		err = s.tell(ctx, len(news) > 0)
	}
	if err == nil {
		s.gathered, s.readings = 0, 0
	}
	return err
}

// changes returns what the service has not been told, and the keys of what it has
// been told and is closed now.
func (s *sender) changes(ctx context.Context) (news []item, closed []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.LockWait)
	defer cancel()
	told, err := s.record.told(ctx) // first, or what another gateway tells meanwhile would look closed
	if err != nil {
		return nil, nil, err
	}
	open, err := openItems(ctx, s.queue)
	if err != nil {
		return nil, nil, err
	}
	for _, it := range open {
		if !told[it.key] {
			news = append(news, it)
		}
		delete(told, it.key)
	}
	return news, slices.Collect(maps.Keys(told)), nil
}

// tell takes the service's turn, and sends the news if there is to be a message.
func (s *sender) tell(ctx context.Context, withMessage bool) error {
	now := s.cfg.Now()
	taken, err := s.record.takeTurn(ctx, now, now.Add(s.cfg.Timeout+3*sqldb.LockWait))
	if !taken || err != nil {
		return err
	}
	news, closed, err := s.changes(ctx) // again, as the turn before this one may have told it
	if err == nil && withMessage && len(news) > 0 {
		err = s.send(ctx, news)
	}
	if err != nil || !withMessage {
		news = nil
	}
	// Also at shutdown, or the next start would wait for the turn and repeat the message.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqldb.LockWait)
	defer cancel()
	return errors.Join(err, s.record.endTurn(ctx, news, closed))
}

func (s *sender) send(ctx context.Context, news []item) error {
	m, err := composer{s.cfg, s.queue}.compose(ctx, news, s.service.room())
	if err != nil {
		return err
	}
	if err := s.service.send(ctx, m); err != nil {
		return err
	}
	s.cfg.Logger.Info("sent a notification", "service", s.service.name, "items", len(news))
	s.note(func(r *orderqueue.Routine) { r.LastSuccessAt = s.cfg.Now() })
	return nil
}

func (s *sender) note(change func(*orderqueue.Routine)) {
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
