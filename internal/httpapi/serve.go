package httpapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	readHeaderTimeout = 10 * time.Second
	readTimeout       = time.Minute
	writeTimeout      = 90 * time.Second
	// idleTimeout is longer than a client's or a proxy's usual one, so that they
	// close first and never send into a connection that is closing.
	idleTimeout = 3 * time.Minute
	drainTime   = 10 * time.Second
)

// drainKey holds a context that ends when the server starts to shut down.
type drainKey struct{}

// Serve serves handler on listener until ctx ends. It then ends the long polls
// with an empty answer, and gives the other requests ten seconds to finish.
// It returns nil after a clean shutdown. A nil logger discards.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	// A request outlives ctx: a report that has arrived is still committed.
	base := context.WithValue(context.WithoutCancel(ctx), drainKey{}, ctx)
	unused := unusedConns{conns: map[net.Conn]bool{}}
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return base },
		ConnState:         unused.track,
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(listener)
		unused.close()
	}()
	select {
	case err := <-served:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(base, drainTime)
	defer cancel()
	err := server.Shutdown(draining)
	if err != nil {
		err = errors.Join(fmt.Errorf("requests were still running at shutdown: %w", err), server.Close())
	}
	if ended := <-served; !errors.Is(ended, http.ErrServerClosed) {
		err = errors.Join(err, ended)
	}
	return err
}

// unusedConns holds the connections that have sent nothing yet. Browsers and
// connection pools open them ahead of need, and Shutdown would wait for each.
type unusedConns struct {
	mu    sync.Mutex
	conns map[net.Conn]bool
}

func (u *unusedConns) track(conn net.Conn, state http.ConnState) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if state == http.StateNew {
		u.conns[conn] = true
	} else {
		delete(u.conns, conn)
	}
}

func (u *unusedConns) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for conn := range u.conns {
		_ = conn.Close()
	}
}

// Poll runs a call that may wait for long. The server's write timeout does not
// count the wait. When [Serve] shuts down, the call's context ends, and Poll
// returns the zero T as if the wait had run out.
func Poll[T any](r *Request, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	drain, served := ctx.Value(drainKey{}).(context.Context)
	if served {
		defer context.AfterFunc(drain, cancel)()
	}
	if server, ok := ctx.Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		// Middleware may hide the connection. The server's own timeout then holds.
		control := http.NewResponseController(r.w)
		_ = control.SetWriteDeadline(time.Time{})
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(server.WriteTimeout)) }()
	}
	result, err := call(ctx)
	if served && drain.Err() != nil && errors.Is(err, context.Canceled) {
		var none T
		return none, nil
	}
	return result, err
}
