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

	"github.com/orderonce/orderonce/orderqueue"
)

//go:embed layout.html pages static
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
		"clock": c.clock, "ago": c.ago, "words": words, "money": money, "json": indented,
		"explain": explain, "advice": advice, "event": eventName, "narrate": narrate,
	}).ParseFS(files, "layout.html")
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
	SignedIn, MayDecide  bool
	CanSignOut           bool
	HasWebhooks          bool
	Health               orderqueue.Health
	// Stuck counts the tasks that need a person.
	Stuck int
	// Page is the page's own data, of a type that its template knows.
	Page any
}

// render writes nothing if it fails.
func (c *console) render(v *visit, name, title string, page any) error {
	f := frame{
		Name: name, Title: title, Problem: v.problem, Page: page,
		SignedIn: v.signedIn && name != "sign-in", MayDecide: v.mayDecide(),
		CanSignOut: !c.Tokens.Unchecked, HasWebhooks: c.Webhooks != nil,
	}
	if f.SignedIn {
		var err error
		if f.Health, err = c.queue.Health(v.r.Context()); err != nil {
			return err
		}
		f.Stuck = f.Health.Tasks[orderqueue.StatusStale] + f.Health.Tasks[orderqueue.StatusNeedsHuman]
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

func (c *console) clock(t time.Time) string {
	return t.In(c.Location).Format("2006-01-02 15:04:05 MST")
}

func (c *console) ago(t time.Time) string {
	switch d := c.Now().Sub(t); {
	case d.Abs() < time.Second:
		return "just now"
	case d < 0:
		return "in " + span(-d)
	default:
		return span(d) + " ago"
	}
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// words turns a name of the protocol, of any string type, into plain words.
func words(name any) string {
	return strings.NewReplacer("needs_human", "needs a person", "_", " ").Replace(fmt.Sprint(name))
}

// indented lays JSON out without decoding it, so that every digit stays.
func indented(data json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, data, "", "  ") != nil {
		return string(data)
	}
	return out.String()
}
