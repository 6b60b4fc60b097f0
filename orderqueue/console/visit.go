package console

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

// visit is one request for a page.
type visit struct {
	w    http.ResponseWriter
	r    *http.Request
	name string // the page's path, without its slash

	person   person
	signedIn bool

	// problem and status are set when a page is shown again for a form that was refused.
	problem string
	status  int
}

func (v *visit) query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.PostFormValue(name)) }

// redirect keeps target relative, which http.Redirect would not.
func (v *visit) redirect(target string) {
	v.w.Header().Set("Location", target)
	v.w.WriteHeader(http.StatusSeeOther)
}

// here is the page's own relative address.
func (v *visit) here() string { return link(v.name, v.r.URL.Query()) }

func link(page string, query url.Values) string {
	if len(query) == 0 {
		return "./" + page
	}
	return "./" + page + "?" + query.Encode()
}

func (v *visit) mayDecide() bool { return v.person.roles&httpapi.Operator != 0 }

func (v *visit) requireOperator() error {
	if !v.mayDecide() {
		return coded.New(coded.Forbidden, "This needs the operator's token.")
	}
	return nil
}

func (v *visit) number(name string) (int64, error) {
	n, err := strconv.ParseInt(v.field(name), 10, 64)
	if err != nil {
		return 0, coded.New(coded.Invalid, "%s: is not a number", name)
	}
	return n, nil
}

const pageSize = 50

func (v *visit) paging() orderqueue.Paging {
	before, _ := strconv.ParseInt(v.query("before"), 10, 64) // anything else means the first page
	return orderqueue.Paging{Limit: pageSize, Before: max(before, 0)}
}

// older links to the page after items, or is empty if they cannot have one.
func older[T any](v *visit, page orderqueue.Page[T], cursor func(T) int64) string {
	if len(page.Items) < pageSize || page.Total <= pageSize {
		return ""
	}
	query := v.r.URL.Query()
	query.Set("before", strconv.FormatInt(cursor(page.Items[pageSize-1]), 10))
	return link(v.name, query)
}

// fail shows a refused form again with what was typed, or else a page with the cause.
func (c *console) fail(v *visit, page route, err error) {
	v.problem, v.status = "Something went wrong. The gateway's log has the detail.", http.StatusInternalServerError
	if refusal, ok := errors.AsType[*coded.Error](err); ok && refusal.Code != coded.Internal {
		v.problem, v.status = refusal.Msg, httpapi.Status(refusal)
	}
	if v.status >= http.StatusInternalServerError && v.r.Context().Err() == nil {
		c.Logger.ErrorContext(v.r.Context(), "console page failed", "page", v.name, "error", err)
	}
	if v.r.Method == http.MethodPost && page.show != nil && page.show(v) == nil {
		return
	}
	if c.render(v, "problem", "Problem", nil) != nil {
		http.Error(v.w, v.problem, v.status)
	}
}
