package httpapi

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/go-playground/validator/v10"
	"github.com/julienschmidt/httprouter"

	"github.com/orderonce/orderonce/internal/coded"
)

const (
	requestIDHeader = "X-Request-Id"
	idSegment       = "{id}"
)

// Route is one method on one path.
type Route struct {
	Method string
	// Path may have one segment "{id}". A fixed segment in the same place, as in
	// /api/orders/lease beside /api/orders/{id}, wins over it.
	Path string
	// Admit is the roles of which the caller needs one.
	Admit Role
	// MaxBody is the largest body in bytes. The default is [MaxBody].
	MaxBody int
	// Cut names a text field that the service shortens. It does not count
	// towards MaxBody, so that a wordy message is not what loses a report.
	Cut string
	// Handle returns the envelope's data, or an error. A *coded.Error goes to the
	// caller. Any other is logged, and the caller gets code 1500.
	Handle func(*Request) (any, error)
	// Raw serves a route whose answer is not an envelope, in place of Handle. It
	// finds the path's {id} with PathValue.
	Raw http.Handler
}

// Router serves routes. To mount it under a prefix, use [http.StripPrefix]; it
// never redirects. Like [http.ServeMux] it sets the request's Pattern, so
// middleware can label by route.
type Router struct {
	// Refuse, if set, writes each refusal in place of the envelope. It is for routes
	// that follow another contract. Set it before the first request.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, e *coded.Error)

	routes   []Route
	tokens   Tokens
	log      *slog.Logger
	tree     *httprouter.Router
	codec    codec
	validate *validator.Validate
}

// NewRouter returns a router for routes. A nil logger discards.
func NewRouter(tokens Tokens, logger *slog.Logger, routes ...Route) (*Router, error) {
	if err := tokens.Validate(); err != nil {
		return nil, err
	}
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	rt := &Router{routes: routes, tokens: tokens, log: logger, tree: httprouter.New(), validate: newValidator()}
	byShape := map[string][]Route{}
	for _, route := range routes {
		shape := shapeOf(route.Path, routes)
		byShape[shape] = append(byShape[shape], route)
	}
	// The tree matches paths only. Methods are told apart in dispatch, where it
	// is known whether a segment is an id or a fixed word.
	for shape, group := range byShape {
		rt.tree.GET(strings.Replace(shape, idSegment, ":id", 1), func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
			id, _ := url.PathUnescape(params.ByName("id")) // it came from EscapedPath
			rt.dispatch(w, r, group, shape, id)
		})
	}
	return rt, nil
}

// Routes returns what the router serves.
func (rt *Router) Routes() []Route { return slices.Clone(rt.routes) }

// shapeOf returns path with "{id}" wherever another route has one, since
// httprouter cannot hold a fixed segment beside a variable one.
func shapeOf(path string, routes []Route) string {
	for _, other := range routes {
		prefix, _, variable := strings.Cut(other.Path, idSegment)
		if rest, ok := strings.CutPrefix(path, prefix); ok && variable {
			if i := strings.IndexByte(rest, '/'); i >= 0 {
				return prefix + idSegment + rest[i:]
			}
			return prefix + idSegment
		}
	}
	return path
}

// ServeHTTP answers with the envelope whatever happens, a panic included.
func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(requestIDHeader, requestID(r))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	defer func() {
		switch p := recover(); p {
		case nil:
		case http.ErrAbortHandler:
			panic(p)
		default:
			rt.fail(w, r, fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()

	// The escaped path is routed, or the id "a%2Freport" would reach another route.
	// A prefix that was stripped with its slash leaves a path without one.
	path := "/" + strings.TrimPrefix(r.URL.EscapedPath(), "/")
	handle, params, _ := rt.tree.Lookup(http.MethodGet, path)
	if handle == nil {
		rt.notFound(w, r)
		return
	}
	handle(w, r, params)
}

func (rt *Router) notFound(w http.ResponseWriter, r *http.Request) {
	rt.fail(w, r, coded.New(coded.NotFound, "no such route: %s", excerpt(r.URL.EscapedPath())))
}

// dispatch picks among the routes of one shape.
func (rt *Router) dispatch(w http.ResponseWriter, r *http.Request, group []Route, shape, id string) {
	path := strings.Replace(shape, idSegment, id, 1)
	if !slices.ContainsFunc(group, func(route Route) bool { return route.Path == path }) {
		path = shape
	}
	var allowed []string
	for _, route := range group {
		switch {
		case route.Path != path:
		case route.Method == r.Method:
			rt.serve(w, r, route, id)
			return
		default:
			allowed = append(allowed, route.Method)
		}
	}
	if allowed == nil {
		rt.notFound(w, r)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	rt.refuse(w, r, http.StatusMethodNotAllowed,
		coded.New(coded.NotFound, "method: %s takes %s, not %s", path, strings.Join(allowed, " or "), excerpt(r.Method)))
}

func (rt *Router) serve(w http.ResponseWriter, r *http.Request, route Route, id string) {
	r.Pattern = route.Method + " " + route.Path
	roles, err := rt.tokens.admit(r, route.Admit)
	if err != nil {
		rt.fail(w, r, err)
		return
	}
	if route.Raw != nil {
		r.SetPathValue("id", id)
		route.Raw.ServeHTTP(w, r)
		return
	}
	data, err := route.Handle(&Request{Request: r, ID: id, Roles: roles, w: w, route: route, router: rt})
	if err != nil {
		rt.fail(w, r, err)
		return
	}
	rt.succeed(w, r, data)
}

// requestID keeps the id that a caller or a proxy sent, if it is fit for a log.
func requestID(r *http.Request) string {
	id := r.Header.Get(requestIDHeader)
	if id == "" || len(id) > 128 || !fitsHeader(id) {
		return rand.Text()
	}
	return id
}

// excerpt shortens the caller's own text for a message.
func excerpt(text string) string {
	const most = 80
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
