package clientapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// Client makes the four calls over HTTP. It repeats a call that got no answer, or
// 429 or a 5xx, a bounded number of times, and keeps to Retry-After. It stores
// nothing: save a submission and its key before you send it. It is safe for concurrent use.
type Client struct {
	id   string
	http *httpapi.Client
}

var _ Gateway = (*Client)(nil)

// NewClient returns the client with that id, which must stay the same across
// restarts. cfg.URL does not include [Prefix]. It makes no connection yet.
func NewClient(clientID string, cfg access.ClientConfig) (*Client, error) {
	if err := checkClientID(clientID); err != nil {
		return nil, fmt.Errorf("clientapi: %w", err)
	}
	transport, err := httpapi.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("clientapi: %w", err)
	}
	return &Client{id: clientID, http: transport}, nil
}

// Close drops the idle connections. The client stays usable.
func (c *Client) Close() { c.http.Close() }

// Register implements [Gateway].
func (c *Client) Register(ctx context.Context, profile Profile) (Registration, error) {
	call := httpapi.Call{Method: http.MethodPut, Path: registrationPath, Header: c.header("")}
	return send(ctx, c, call, profile, func(_ int, r Registration) bool { return r.Registered })
}

// Claim implements [Gateway]. For an empty requestID it makes one.
func (c *Client) Claim(ctx context.Context, requestID string, profile Profile) (*Task, error) {
	call := httpapi.Call{Method: http.MethodPost, Path: claimPath, Header: c.header(requestID)}
	answer, err := send(ctx, c, call, profile, func(status int, a claimAnswer) bool {
		return status == http.StatusNoContent || a.Task != nil && a.Task.ID != ""
	})
	if answer.Task == nil || err != nil {
		return nil, err
	}
	task := answer.Task
	task.Mode = cmp.Or(task.Mode, orderqueue.ModeDryRun)
	if task.Type == TypePurchase {
		if err := checkPayload(task.Payload); err != nil {
			return nil, fmt.Errorf("clientapi: the gateway handed out purchase %s, which must not be run: %w", task.ID, err)
		}
	}
	return task, nil
}

// SubmitResult implements [Gateway].
func (c *Client) SubmitResult(ctx context.Context, taskID, key string, result Result) (Receipt, error) {
	return submit(ctx, c, resultPath, taskID, key, result)
}

// SubmitFailure implements [Gateway].
func (c *Client) SubmitFailure(ctx context.Context, taskID, key string, failure Failure) (Receipt, error) {
	return submit(ctx, c, failurePath, taskID, key, failure)
}

func (c *Client) header(requestID string) http.Header {
	return http.Header{clientIDHeader: {c.id}, requestIDHeader: {cmp.Or(requestID, rand.Text())}}
}

func submit[T Result | Failure](ctx context.Context, c *Client, path, taskID, key string, body T) (Receipt, error) {
	if err := checkKey(key); err != nil {
		return Receipt{}, err
	}
	call := httpapi.Call{Method: http.MethodPost, Path: path, ID: taskID, Header: c.header("")}
	call.Header.Set(keyHeader, key)
	return send(ctx, c, call, body, func(_ int, r Receipt) bool { return r.Accepted })
}

// send makes a call. complete tells the gateway's answer from, say, a proxy's empty 200.
func send[In, Out any](ctx context.Context, c *Client, call httpapi.Call, in In, complete func(status int, out Out) bool) (Out, error) {
	var answer Out
	body, err := encode(in)
	if err != nil {
		return answer, err
	}
	call.In, call.Repeatable = body, true
	call.Read = func(status int, body []byte) error {
		var out Out
		decoded := status == http.StatusNoContent || status == http.StatusOK && json.Unmarshal(body, &out) == nil
		if decoded && complete(status, out) {
			answer = out
			return nil
		}
		var refusal errorAnswer
		if json.Unmarshal(body, &refusal) != nil || refusal.Error == nil || refusal.Error.Code == "" {
			return fmt.Errorf("clientapi: the answer to %s is not a gateway's: HTTP %d, %.80q", call.Path, status, body)
		}
		refusal.Error.Status = status
		return refusal.Error
	}
	err = c.http.Do(ctx, call, nil)
	return answer, err
}

func encode[T any](value T) (json.RawMessage, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, invalidBody("body: %v", err)
	}
	return body, nil
}
