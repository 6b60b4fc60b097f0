package console

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

//go:embed layout.html parts pages static
var files embed.FS

func serveAsset(w http.ResponseWriter, r *http.Request, name string) bool {
	// Not by the system's table of types, which on Windows may call a script text.
	kind := map[string]string{"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}[name]
	if kind != "" {
		w.Header().Set("Content-Type", kind)
		http.ServeFileFS(w, r, files, "static/"+name)
	}
	return kind != ""
}

func (c *console) parseTemplates() error {
	layout, err := template.New("layout.html").Funcs(template.FuncMap{
		"clock": c.clock, "ago": c.ago, "text": c.text, "words": words, "json": indented,
		"money": explain.Money, "advice": explain.Advice,
	}).ParseFS(files, "layout.html", "parts/*.html")
	if err != nil {
		return err
	}
	pages, err := fs.Glob(files, "pages/*.html")
	c.templates = make(map[string]*template.Template)
	for _, file := range pages {
		page, err := template.Must(layout.Clone()).ParseFS(files, file)
		if err != nil {
			return err
		}
		c.templates[strings.TrimSuffix(path.Base(file), ".html")] = page
	}
	return err
}

// frame is what the layout shows around a page.
type frame struct {
	Name, Title, Problem string
	// Who is nil before signing in.
	Who                    *visitor
	HasSignIn, HasWebhooks bool
	// RefreshSeconds is how often the page is read again.
	RefreshSeconds int
	Health         orderqueue.Health
	// Stuck counts the tasks that need a person, and Held those of them that wait for approval.
	Stuck, Held int
	// Page is the page's own data, of a type that its template knows.
	Page any
}

// render writes nothing if it fails.
func (c *console) render(v *visit, name, title string, page any) error {
	f := frame{
		Name: name, Title: title, Problem: v.problem, Page: page,
		HasSignIn: !c.Tokens.Unchecked && c.Identify == nil, HasWebhooks: c.Webhooks != nil, RefreshSeconds: 3,
	}
	if name == "spend" || v.query("q") != "" { // these read many tasks
		f.RefreshSeconds = 120
	}
	if v.who != nil && name != "sign-in" {
		f.Who = v.who
		var err error
		f.Health, err = c.queue.Health(v.r.Context())
		if err != nil {
			return err
		}
		f.Held = f.Health.Tasks[orderqueue.StatusHeld]
		f.Stuck, err = c.countStuck(v.r.Context(), f.Health.Tasks)
		if err != nil {
			return err
		}
	}
	var out bytes.Buffer
	if err := c.templates[name].Execute(&out, f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = out.WriteTo(v.w) // the visitor has gone, and there is nobody to tell
	return nil
}

// clock is empty for the zero time.
func (c *console) clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return explain.Time(t, c.Location)
}

func (c *console) text(message string) string { return explain.Text(message, c.Location) }

func (c *console) ago(t time.Time) string {
	d := c.Now().Sub(t)
	switch {
	case d.Abs() < time.Second:
		return "just now"
	case d < 0:
		return "in " + explain.Span(-d)
	}
	return explain.Span(d) + " ago"
}

// words takes any string type, since a template cannot call a generic function.
func words(name any) string { return explain.Name(fmt.Sprint(name)) }

// indented lays JSON out without decoding it, so that every digit stays.
func indented(data json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, data, "", "  ") != nil {
		return string(data)
	}
	return out.String()
}
