package accountquery

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/jsontext"
)

const (
	maxParamsBytes  = 64 << 10
	maxMessageBytes = 4 << 10
	defaultLimit    = 50
	maxLimit        = 500
)

// checkRequest returns the request with an id and with compact params.
func (c *Channel) checkRequest(req Request) (Request, error) {
	if req.ID == "" {
		req.ID = ids.New("aq")
	}
	if err := cmp.Or(ids.Check("query_id", req.ID), ids.CheckName("site", req.Site), checkOptionalName("account", req.Account)); err != nil {
		return req, err
	}
	if req.Account == AnyAccount {
		return req, invalid("account: %q is for workers; leave it out to accept any account", AnyAccount)
	}
	if !slices.Contains(c.cfg.Kinds, req.Kind) {
		return req, invalid("kind: %.128q is not one of %v", req.Kind, c.cfg.Kinds)
	}
	if isAbsent(req.Params) {
		req.Params = json.RawMessage("{}")
	}
	if len(req.Params) > maxParamsBytes {
		return req, coded.New(coded.TooLarge, "params: %d bytes is over the limit of %d", len(req.Params), maxParamsBytes)
	}
	err := jsontext.Check(req.Params)
	if err == nil {
		req.Params, err = compact(req.Params)
	}
	if err != nil {
		return req, invalid("params: %v", err)
	}
	if req.Params[0] != '{' {
		return req, invalid("params: must be a JSON object")
	}
	return req, nil
}

// checkAnswer repairs what it can, since a site's text is not the worker's fault.
func (c *Channel) checkAnswer(a Answer) (Answer, error) {
	if err := ids.Check("worker_id", a.WorkerID); err != nil {
		return a, err
	}
	if a.Attempt < 0 {
		return a, invalid("attempt: must not be negative")
	}
	if a.ErrorCode < 0 || a.ErrorCode > math.MaxInt32 {
		return a, invalid("error_code: %d is out of range", a.ErrorCode)
	}
	a.ErrorMessage = strings.ReplaceAll(strings.ToValidUTF8(a.ErrorMessage, "\uFFFD"), "\x00", "\uFFFD")
	a.ErrorMessage = strings.ToValidUTF8(a.ErrorMessage[:min(len(a.ErrorMessage), maxMessageBytes)], "")
	if isAbsent(a.Result) {
		a.Result = nil
		return a, nil
	}
	var err error
	a.Result, err = compact(jsontext.Scrub(a.Result))
	if err == nil {
		err = jsontext.CheckDepth(a.Result)
	}
	if err != nil {
		return a, invalid("result: %v", err)
	}
	if len(a.Result) > c.cfg.MaxResultBytes {
		return a, coded.New(coded.TooLarge, "result: %d bytes is over the limit of %d", len(a.Result), c.cfg.MaxResultBytes)
	}
	return a, nil
}

func (req LeaseRequest) check() error {
	if req.Wait < 0 {
		return invalid("wait: must not be negative")
	}
	for _, kind := range req.Kinds {
		if err := ids.Check("kind", string(kind)); err != nil {
			return err
		}
	}
	return cmp.Or(ids.Check("worker_id", req.WorkerID), checkOptionalName("site", req.Site), checkOptionalName("account", req.Account))
}

func (f Filter) search() (Search, error) {
	s := Search{Status: f.Status, Site: f.Site, Limit: min(cmp.Or(f.Limit, defaultLimit), maxLimit), Offset: f.Offset}
	switch {
	case f.Status != "" && !slices.Contains(Statuses(), f.Status):
		return s, invalid("status: %.128q is not one of %v", f.Status, Statuses())
	case f.Limit < 0:
		return s, invalid("limit: must not be negative")
	case f.Offset < 0:
		return s, invalid("offset: must not be negative")
	}
	if f.Kind != "" {
		s.Kinds = []Kind{f.Kind}
	}
	if f.Account != "" {
		s.Accounts = []string{f.Account}
	}
	return s, cmp.Or(checkOptionalName("kind", string(f.Kind)), checkOptionalName("site", f.Site), checkOptionalName("account", f.Account))
}

func checkOptionalName(field, name string) error {
	if name == "" {
		return nil
	}
	return ids.CheckName(field, name)
}

func isAbsent(value json.RawMessage) bool {
	value = bytes.TrimSpace(value)
	return len(value) == 0 || string(value) == "null"
}

func compact(value []byte) (json.RawMessage, error) {
	var buf bytes.Buffer
	err := json.Compact(&buf, value)
	return buf.Bytes(), err
}

func invalid(format string, args ...any) error { return coded.New(coded.Invalid, format, args...) }
