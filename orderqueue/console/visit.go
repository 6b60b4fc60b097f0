package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
)

// visit is one request for a page.
type visit struct {
	w    http.ResponseWriter
	r    *http.Request
	name string   // the page's path, without its slash
	who  *visitor // nil if nobody is signed in

	// These are set when a page is shown again for a form that was refused.
	problem  string
	status   int
	warnings warnings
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

// number reads a field that the page filled in.
func (v *visit) number(name string) (int64, error) {
	n, err := strconv.ParseInt(v.field(name), 10, 64)
	if err != nil {
		return 0, coded.New(coded.Invalid, "The form is damaged. Load the page again.")
	}
	return n, nil
}
