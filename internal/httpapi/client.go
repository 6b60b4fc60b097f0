package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/retryafter"
	"github.com/orderonce/orderonce/internal/version"
	"github.com/orderonce/orderonce/internal/wait"
)

const (
	// maxAnswer holds the fullest page of the largest tasks.
	maxAnswer = 256 << 20
	// maxRetryAfter is the longest wait that a call makes by itself. A longer one is
	// left to the caller, who finds it in the error.
	maxRetryAfter = time.Minute
)

// Client calls routes. It is safe for concurrent use.
type Client struct {
	cfg   ClientConfig
	codec codec
	agent string
}

// NewClient returns a client. It makes no connection yet.
func NewClient(cfg ClientConfig) (*Client, error) {
	cfg, err := withDefaults(cfg)
	if err != nil {
		return nil, err
	}
	return &Client{cfg: cfg, agent: "orderonce/" + version.String()}, nil
}

// Close drops the idle connections. The client stays usable.
func (c *Client) Close() {
	if pool, ok := c.cfg.Transport.(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
}

// Call is one use of a route.
type Call struct {
	Method string
	// Path is the route's, and ID goes in place of its "{id}".
	Path, ID string
	// In is a struct with json tags, or nil. For a GET its fields that are not
	// zero make the query string; otherwise it is the body.
	In any
	// Repeatable says that doing the call twice is the same as doing it once. A
	// GET must be, since net/http repeats those by itself. Any other call is
	// repeated only when it surely had no effect.
	Repeatable bool
	// Wait is how long the gateway may hold the call.
	Wait time.Duration
	// Persist lifts the bound on tries, so that the call outlasts an outage.
	Persist bool
	// Header is sent beside the usual headers.
	Header http.Header
	// Read, if set, reads an answer that is not an envelope, in place of Do's out.
	// Its error is tried again if the status says that the failure is temporary.
	Read func(status int, body []byte) error
}

// Do makes the call and reads the envelope's data into out, which may be nil.
// The gateway's refusal is a *coded.Error. Any other error means that no
// answer from a gateway came, so the call may or may not have had its effect.
func (c *Client) Do(ctx context.Context, call Call, out any) error {
	address, body, err := c.prepare(call)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		failed := c.try(ctx, call, address, body, out)
		switch {
		case failed == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !failed.temporary, !call.Repeatable && call.Method != http.MethodGet && !failed.noEffect:
			return failed.err
		}
		pause := max(c.Backoff(attempt), failed.retryAfter)
		deadline, limited := ctx.Deadline()
		tooLate := failed.retryAfter > maxRetryAfter || limited && time.Until(deadline) <= pause
		if !call.Persist && (attempt >= c.cfg.MaxAttempts || tooLate) {
			return failed.err
		}
		c.cfg.Logger.InfoContext(ctx, "repeating a call to the gateway",
			"route", call.Method+" "+call.Path, "attempt", attempt, "pause", pause, "error", failed.err)
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Backoff returns the pause that is due after that many failures in a row.
func (c *Client) Backoff(failures int) time.Duration {
	backoff := wait.Backoff{First: c.cfg.MinBackoff, Max: c.cfg.MaxBackoff}
	return time.Duration(float64(backoff.After(failures)) * (1 + rand.Float64()) / 2)
}

func (c *Client) prepare(call Call) (address string, body []byte, err error) {
	id := url.PathEscape(call.ID)
	if id == "." || id == ".." {
		id = strings.ReplaceAll(id, ".", "%2E")
	}
	address = c.cfg.URL + strings.Replace(call.Path, idSegment, id, 1)
	switch {
	case call.Method == http.MethodGet:
		if query := c.query(call.In); len(query) > 0 {
			address += "?" + query.Encode()
		}
	case call.In == nil:
		body = []byte("{}")
	default:
		if body, err = c.codec.encode(call.In); err != nil {
			err = coded.New(coded.Invalid, "%v", err)
		}
	}
	return address, body, err
}

func (c *Client) query(in any) url.Values {
	if in == nil {
		return nil
	}
	query, v := url.Values{}, reflect.Indirect(reflect.ValueOf(in))
	for _, f := range c.codec.fields(v.Type()) {
		member := v.FieldByIndex(f.index)
		if member.IsZero() {
			continue
		}
		member = reflect.Indirect(member)
		switch member.Kind() {
		case reflect.String:
			query.Set(f.name, member.String())
		case reflect.Slice:
			for _, item := range member.Seq2() {
				query.Add(f.name, item.String())
			}
		default:
			text, _ := c.codec.appendValue(nil, member) // numbers, flags and times always encode
			query.Set(f.name, strings.Trim(string(text), `"`))
		}
	}
	return query
}

// failure is a try that did not succeed.
type failure struct {
	err error
	// temporary is true if another try may do better.
	temporary bool
	// noEffect is true if the gateway surely did nothing.
	noEffect   bool
	retryAfter time.Duration
}

func (c *Client) try(ctx context.Context, call Call, address string, body []byte, out any) *failure {
	timeout := c.cfg.Timeout + min(max(call.Wait, 0), 24*time.Hour)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, call.Method, address, bytes.NewReader(body))
	if err != nil {
		return &failure{err: err}
	}
	if !call.Repeatable && body != nil {
		req.GetBody = nil // net/http cannot send again a body that it cannot rewind
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.cfg.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.cfg.Token)
	}
	req.Header.Set("User-Agent", c.agent)
	maps.Copy(req.Header, call.Header)

	unanswered := func(err error) *failure {
		dial, _ := errors.AsType[*net.OpError](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			// Not wrapped: the caller would take it for the end of its own context.
			err = fmt.Errorf("nothing came within %v", timeout)
		}
		err = fmt.Errorf("no answer from the gateway at %s to %s %s: %w", c.cfg.URL, call.Method, call.Path, err)
		return &failure{err: err, temporary: !untrusted, noEffect: dial != nil && dial.Op == "dial"}
	}
	// The transport is used directly, because a redirect must not be followed:
	// it would repeat the call, or carry the token elsewhere.
	resp, err := c.cfg.Transport.RoundTrip(req)
	if err != nil {
		return unanswered(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return unanswered(err)
	}
	if call.Read == nil {
		return c.read(resp, answer, out)
	}
	if err := call.Read(resp.StatusCode, answer); err != nil {
		return &failure{err: err, temporary: isTemporary(resp.StatusCode), retryAfter: retryafter.Of(resp.Header, time.Now())}
	}
	return nil
}

func isTemporary(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func (c *Client) read(resp *http.Response, answer []byte, out any) *failure {
	var env struct {
		Success *bool           `json:"success"`
		Msg     string          `json:"msg"`
		Data    json.RawMessage `json:"data"`
		Code    coded.Code      `json:"code"`
	}
	status, wait := resp.StatusCode, retryafter.Of(resp.Header, time.Now())
	if json.Unmarshal(answer, &env) != nil || env.Success == nil || *env.Success != (env.Code == 0) {
		// A proxy's page has no code. Its 404 must not pass for the gateway's refusal.
		return &failure{
			err: fmt.Errorf("the answer from %s is not a gateway's: HTTP %d, %q",
				c.cfg.URL, status, excerpt(cmp.Or(resp.Header.Get("Location"), string(answer)))),
			temporary:  isTemporary(status),
			retryAfter: wait,
		}
	}
	if !*env.Success {
		err := &coded.Error{Code: env.Code, Msg: env.Msg, RetryAfter: wait}
		return &failure{err: err, temporary: coded.Transient(err), noEffect: status == http.StatusTooManyRequests, retryAfter: wait}
	}
	if out == nil {
		return nil
	}
	if err := json.Unmarshal(env.Data, out); err != nil {
		return &failure{err: fmt.Errorf("the gateway's answer is not understood: %w", err)}
	}
	c.codec.restoreZeros(reflect.ValueOf(out))
	return nil
}
