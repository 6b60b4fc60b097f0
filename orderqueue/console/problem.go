package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/internal/httpapi"
)

// fail shows a refused form again with what was typed, or else a page with the cause.
func (c *console) fail(v *visit, showForm action, err error) {
	v.problem, v.status = "Something went wrong. The gateway's log has the detail.", http.StatusInternalServerError
	if refusal, ok := errors.AsType[*coded.Error](err); ok && refusal.Code != coded.Internal {
		v.problem, v.status = explain.Text(withLabels(refusal.Msg), c.Location), httpapi.Status(refusal)
	}
	posted := v.r.Method == http.MethodPost
	switch {
	case v.status >= http.StatusInternalServerError && v.r.Context().Err() == nil:
		c.Logger.ErrorContext(v.r.Context(), "console page failed", "page", v.name, "error", err)
	case v.status < http.StatusInternalServerError && posted && v.name != "sign-in":
		v.problem = "Nothing was recorded. " + v.problem // after a failure, that is not known
	}
	if showForm != nil && showForm(v) == nil {
		return
	}
	if c.render(v, "problem", "Problem", nil) != nil {
		http.Error(v.w, v.problem, v.status)
	}
}

// withLabels puts the form's label in place of the field that an error starts with.
func withLabels(message string) string {
	labels := map[string]string{
		"actor": "Your name", "note": "What you checked, and why", "account": "Account", "worker_id": "Worker",
		"payable": "Amount", "payable_yen": "Amount", "approved_total": "New limit", "approved_total_yen": "New limit",
		"expires_at": "New expiry", "site": "Site", "status": "Status", "task_id": "Task id",
	}
	if field, cause, _ := strings.Cut(message, ": "); labels[field] != "" {
		return labels[field] + ": " + cause
	}
	return message
}
