package queryhttp

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// Wait looks soon at first, as most queries take one page load.
const (
	firstLook   = 25 * time.Millisecond
	slowestLook = time.Second
)

// ClientConfig says where the gateway is; see [access.ClientConfig].
type ClientConfig = access.ClientConfig

// Client is an [accountquery.Channel] on a gateway. It is safe for concurrent
// use. It repeats a call that got no answer, or found the gateway busy. An error
// that is not an [*accountquery.Error] means that no answer came.
type Client struct{ api *httpapi.Client }

// NewClient returns a client. It makes no connection yet.
func NewClient(cfg ClientConfig) (*Client, error) {
	api, err := httpapi.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("queryhttp: %w", err)
	}
	return &Client{api}, nil
}

// Close drops the idle connections. The client stays usable.
func (c *Client) Close() { c.api.Close() }

// Submit is [accountquery.Channel.Submit]. It makes the id itself if there is
// none, so that a repeated call makes no second query.
func (c *Client) Submit(ctx context.Context, req accountquery.Request) (accountquery.Receipt, error) {
	fresh := req.ID == ""
	if fresh {
		req.ID = ids.New("aq")
	}
	var receipt accountquery.Receipt
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodPost, Path: Prefix, In: req, Repeatable: true}, &receipt)
	receipt.Created = receipt.Created || fresh && err == nil
	return receipt, err
}

// Get is [accountquery.Channel.Get].
func (c *Client) Get(ctx context.Context, id string) (accountquery.Query, error) {
	var q accountquery.Query
	if err := addressable(id); err != nil {
		return q, err
	}
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodGet, Path: queryPath, ID: id}, &q)
	return q, err
}

// Wait is [accountquery.Channel.Wait]. It looks about once a second. Once it has
// seen the query, it outlasts a gateway that is away, until ctx ends.
func (c *Client) Wait(ctx context.Context, id string) (accountquery.Query, error) {
	q, err := c.Get(ctx, id)
	backoff := wait.Backoff{First: firstLook, Max: slowestLook}
	for err == nil && !q.Status.Ended() {
		if err := wait.Sleep(ctx, backoff.Next()); err != nil {
			return q, err
		}
		if latest, failed := c.Get(ctx, id); !coded.Transient(failed) {
			q, err = latest, failed
		}
	}
	return q, err
}

// List is [accountquery.Channel.List].
func (c *Client) List(ctx context.Context, f accountquery.Filter) (accountquery.Page, error) {
	var page accountquery.Page
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodGet, Path: Prefix, In: listParams(f)}, &page)
	return page, err
}

// Lease is [accountquery.Channel.Lease]. A lease that is lost on its way runs
// out, and the query is handed out again.
func (c *Client) Lease(ctx context.Context, req accountquery.LeaseRequest) (*accountquery.Lease, error) {
	params := leaseParams{WorkerID: req.WorkerID, Site: req.Site, Account: req.Account, Kinds: req.Kinds, Wait: &req.Wait}
	var lease *accountquery.Lease
	err := c.api.Do(ctx, httpapi.Call{Method: http.MethodGet, Path: leasePath, In: params, Wait: req.Wait}, &lease)
	return lease, err
}

// Answer is [accountquery.Channel.Answer]. If the gateway took the answer and
// its reply was lost, the repeat is [accountquery.ErrLeaseLost], and the answer stands.
func (c *Client) Answer(ctx context.Context, a accountquery.Answer) error {
	if err := addressable(a.QueryID); err != nil {
		return err
	}
	return c.api.Do(ctx, httpapi.Call{Method: http.MethodPost, Path: resultPath, ID: a.QueryID, In: a, Repeatable: true}, nil)
}

// addressable refuses an id that no query can have, since an empty one or
// "lease" would reach another route.
func addressable(id string) error {
	if ids.Check("query_id", id) != nil {
		return coded.New(coded.QueryNotFound, "query %.128q does not exist", id)
	}
	return nil
}
