package orderhttp

import (
	"cmp"
	"context"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

// redactLimit is how many tasks one request looks at by default, so that it ends in time.
const redactLimit = 200

func (h handler) redact(r *httpapi.Request) (any, error) {
	// Strict, since a misspelt or empty account would select every account's tasks.
	var in struct {
		orderqueue.Redaction
		Account *string `json:"account"`
	}
	if err := r.Decode(&in, httpapi.Strict); err != nil {
		return nil, err
	}
	if in.Account != nil {
		in.Redaction.Account = *in.Account
		if *in.Account == "" {
			return nil, coded.New(coded.Invalid, "account: is empty; name one, or leave the field out")
		}
	}
	actor, err := h.actor(r, in.Actor)
	if err != nil {
		return nil, err
	}
	in.Actor, in.Limit = actor, cmp.Or(in.Limit, redactLimit)
	return h.queue.Redact(r.Context(), in.Redaction)
}

// Redact removes the text of tasks for good, as [orderqueue.Queue.Redact] does.
// Without a Limit it makes as many requests as that takes. With an error, it
// returns what the earlier ones did.
func (c *Client) Redact(ctx context.Context, r orderqueue.Redaction) (sum orderqueue.RedactionResult, err error) {
	for {
		page, err := do[orderqueue.RedactionResult](ctx, c, post(pathRedact, "", r))
		if err != nil {
			return sum, err
		}
		sum.Count, sum.Left, sum.Next = sum.Count+page.Count, sum.Left+page.Left, page.Next
		sum.LeftTasks = append(sum.LeftTasks, page.LeftTasks...)
		sum.LeftTasks = sum.LeftTasks[:min(len(sum.LeftTasks), maxLeftTasks)]
		r.Before = page.Next
		if page.Next == 0 || r.Limit != 0 {
			return sum, nil
		}
	}
}

// maxLeftTasks is as in [orderqueue.RedactionResult].
const maxLeftTasks = 100
