// Package relay stands between a client and a server on loopback, for tests and
// the benchmark. It counts round trips, and can be slow or go silent.
package relay

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Relay passes TCP connections on to one server.
type Relay struct {
	listener net.Listener
	server   string
	delay    time.Duration

	trips   atomic.Int64
	frozen  atomic.Bool
	trigger atomic.Pointer[[]byte]

	mu      sync.Mutex
	conns   map[net.Conn]bool // nil once closed
	running sync.WaitGroup
}

// Start listens on a free port of loopback. Each round trip takes delay longer.
func Start(server string, delay time.Duration) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, server: server, delay: delay, conns: map[net.Conn]bool{}}
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.serve(client) })
		}
	})
	return r, nil
}

// Addr is the host and port to connect to.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// RoundTrips counts how often a client has spoken after the server did.
func (r *Relay) RoundTrips() int { return int(r.trips.Load()) }

// Freeze makes each connection that is used from now on silent for good: what is
// sent is dropped, and neither side learns that the other has closed. With false,
// new connections work again.
func (r *Relay) Freeze(frozen bool) { r.frozen.Store(frozen) }

// SilenceAt does that to the one connection whose client next sends text.
func (r *Relay) SilenceAt(text string) { r.trigger.Store(new([]byte(text))) }

// Close ends every connection.
func (r *Relay) Close() {
	r.listener.Close()
	r.mu.Lock()
	for conn := range r.conns {
		conn.Close()
	}
	r.conns = nil
	r.mu.Unlock()
	r.running.Wait()
}

func (r *Relay) keep(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conns == nil {
		conn.Close()
		return
	}
	r.conns[conn] = true
}

// link is one connection.
type link struct {
	client, server   net.Conn
	silent, answered atomic.Bool
}

type chunk struct {
	data []byte
	due  time.Time
}

func (r *Relay) serve(client net.Conn) {
	r.keep(client)
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		client.Close()
		return
	}
	r.keep(server)
	l := &link{client: client, server: server}
	r.running.Go(func() {
		read(server, func(data []byte) {
			l.answered.Store(true)
			l.write(client, data)
		})
		l.close(client)
	})

	// A queue, so that the parts of one large request are not delayed one after another.
	chunks := make(chan chunk, 1024)
	defer close(chunks)
	r.running.Go(func() {
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			l.write(server, c.data)
		}
		l.close(server)
	})
	read(client, func(data []byte) {
		if l.answered.Swap(false) {
			r.trips.Add(1)
		}
		trigger := r.trigger.Load()
		if r.frozen.Load() || trigger != nil && bytes.Contains(data, *trigger) && r.trigger.CompareAndSwap(trigger, nil) {
			l.silent.Store(true)
		}
		chunks <- chunk{bytes.Clone(data), time.Now().Add(r.delay)}
	})
}

func read(from io.Reader, each func([]byte)) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		each(buffer[:n])
	}
}

func (l *link) write(to net.Conn, data []byte) {
	if !l.silent.Load() {
		_, _ = to.Write(data) // its reader sees the failure too
	}
}

func (l *link) close(conn net.Conn) {
	if !l.silent.Load() {
		conn.Close()
	}
}
