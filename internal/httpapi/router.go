package httpapi

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/go-playground/validator/v10"
	"github.com/julienschmidt/httprouter"

	"github.com/orderonce/orderonce/internal/bearer"
	"github.com/orderonce/orderonce/internal/coded"
)

const (
	requestIDHeader = "X-Request-Id"
	idSegment       = "{id}"
	// otherMethods is the method under which a path's 405 is registered.
	otherMethods = "*"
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
	codec    codec
	validate *validator.Validate

	// fixed has the paths without an id, and withID the others, since httprouter
	// cannot hold /api/orders/lease beside /api/orders/:id.
	fixed, withID httprouter.Router
	// idPrefixes has what comes before the id in each path.
	idPrefixes map[string]bool
}

// NewRouter returns a router for routes. A nil logger discards.
func NewRouter(tokens Tokens, logger *slog.Logger, routes ...Route) (*Router, error) {
	if err := tokens.Validate(); err != nil {
		return nil, err
	}
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	rt := &Router{routes: routes, tokens: tokens, log: logger, validate: newValidator(), idPrefixes: map[string]bool{}}
	methods := map[string][]string{}
	for _, route := range routes {
		methods[route.Path] = append(methods[route.Path], route.Method)
		rt.register(route.Method, route.Path, rt.serve(route))
	}
	for path, allowed := range methods {
		rt.register(otherMethods, path, rt.refuseMethod(path, allowed))
	}
	return rt, nil
}

func (rt *Router) register(method, path string, handle httprouter.Handle) {
	prefix, rest, hasID := strings.Cut(path, idSegment)
	if !hasID {
		rt.fixed.Handle(method, path, handle)
		return
	}
	rt.withID.Handle(method, prefix+":id"+rest, handle)
	rt.idPrefixes[prefix] = true
}

// Routes returns what the router serves.
func (rt *Router) Routes() []Route { return slices.Clone(rt.routes) }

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

	// Not httprouter's ServeHTTP: it routes the decoded path, and adds OPTIONS to Allow.
	escaped := rt.pathOf(r)
	for _, tree := range []*httprouter.Router{&rt.fixed, &rt.withID} {
		for _, method := range []string{r.Method, otherMethods} {
			if handle, params, _ := tree.Lookup(method, escaped); handle != nil {
				handle(w, r, params)
				return
			}
		}
	}
	rt.fail(w, r, coded.New(coded.NotFound, "no such route: %s", excerpt(r.URL.EscapedPath())))
}

// pathOf keeps the path escaped, or the id "a%2Freport" would reach another route.
func (rt *Router) pathOf(r *http.Request) string {
	// A prefix that was stripped with its slash leaves a path without one.
	prefix, last := path.Split("/" + strings.TrimPrefix(r.URL.EscapedPath(), "/"))
	if rt.idPrefixes[prefix] {
		last = url.PathEscape(unescape(last)) // so that "%6Cease" is "lease"
	}
	return prefix + last
}

// unescape cannot fail, since its segment is from [url.URL.EscapedPath].
func unescape(segment string) string {
	text, _ := url.PathUnescape(segment)
	return text
}

func (rt *Router) refuseMethod(path string, allowed []string) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, _ httprouter.Params) {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		rt.refuse(w, r, http.StatusMethodNotAllowed,
			coded.New(coded.NotFound, "method: %s takes %s, not %s", path, strings.Join(allowed, " or "), excerpt(r.Method)))
	}
}

func (rt *Router) serve(route Route) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
		r.Pattern = route.Method + " " + route.Path
		roles, err := admit(rt.tokens, r, route.Admit)
		if err != nil {
			rt.fail(w, r, err)
			return
		}
		id := unescape(params.ByName("id"))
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
}

// requestID keeps the id that a caller or a proxy sent, if it is fit for a log.
func requestID(r *http.Request) string {
	id := r.Header.Get(requestIDHeader)
	if id == "" || len(id) > 128 || !bearer.FitsHeader(id) {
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
