package clientapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

func (s *Server) register(ctx context.Context, clientID string, p *Profile) (Registration, error) {
	worker, err := s.registerWorker(ctx, clientID, p, p.name())
	return Registration{Registered: true, ClientID: clientID, RegisteredAt: worker.LastSeenAt}, err
}

// registerWorker puts the client in the queue's list of workers. An empty newName keeps
// the name. A client that has none gets its profile's, or else its id.
func (s *Server) registerWorker(ctx context.Context, clientID string, p *Profile, newName string) (orderqueue.Worker, error) {
	registration := orderqueue.Registration{
		WorkerID: clientID, Name: newName, Sites: []string{s.cfg.Site}, Mode: p.mode(), Version: p.summary(),
	}
	worker, err := s.cfg.Queue.Register(ctx, registration)
	if err != nil || worker.Name != "" {
		return worker, err
	}
	registration.Name = cmp.Or(p.name(), clientID)
	return s.cfg.Queue.Register(ctx, registration)
}

// summary gives the capabilities and the device as one line, for a worker's version.
func (p *Profile) summary() string {
	types := slices.Compact(slices.Sorted(slices.Values(p.SupportedTypes)))
	line := fmt.Sprintf("client API %v %v %s %s %s", p.Capabilities.SchemaVersions, types, p.Device.Platform, p.Device.Address, p.Device.Package)
	return strings.Join(strings.Fields(line), " ")
}

// markSeen counts a call that has no profile as a sign of life.
func (s *Server) markSeen(ctx context.Context, clientID string) error {
	workers, err := s.cfg.Queue.Workers(ctx)
	i := slices.IndexFunc(workers, func(w orderqueue.Worker) bool { return w.WorkerID == clientID })
	if i < 0 || err != nil {
		return err
	}
	registration := workers[i].Registration
	registration.Name = "" // which keeps the name, even one that was changed just now
	_, err = s.cfg.Queue.Register(ctx, registration)
	return err
}
