// Package openapitest holds real requests and answers against the OpenAPI document.
package openapitest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/openapi"
)

// Checker reports to a test whatever departs from the document.
type Checker struct {
	// Document is the parsed description.
	Document *openapi3.T

	t    testing.TB
	mu   sync.Mutex
	seen map[*openapi3.Operation]bool
}

// New returns a checker, after checking that the document itself is valid.
func New(t testing.TB) *Checker {
	t.Helper()
	text, err := openapi.JSON()
	if err != nil {
		t.Fatal(err)
	}
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatalf("the OpenAPI document is invalid: %v", err)
	}
	return &Checker{Document: document, t: t, seen: map[*openapi3.Operation]bool{}}
}

// Routes fails for each route of handler that the document lacks, or gives
// other tokens. It reports whether handler is of a kind that lists its routes.
func (c *Checker) Routes(handler http.Handler) bool {
	c.t.Helper()
	router, ok := handler.(*httpapi.Router)
	if !ok {
		return false
	}
	for _, route := range router.Routes() {
		described := c.find(route.Method, route.Path)
		if described == nil {
			c.t.Errorf("the OpenAPI document lacks %s %s", route.Method, route.Path)
		} else if admit := admitted(described.Operation.Security); admit != route.Admit {
			c.t.Errorf("%s %s admits roles %04b, and the document says %04b", route.Method, route.Path, route.Admit, admit)
		}
	}
	return true
}

func admitted(security *openapi3.SecurityRequirements) httpapi.Role {
	if security == nil {
		return httpapi.Caller
	}
	if len(*security) == 0 || len((*security)[0]) == 0 {
		return httpapi.Anyone
	}
	var roles httpapi.Role
	for _, requirement := range *security {
		for scheme := range requirement {
			roles |= map[string]httpapi.Role{"api": httpapi.Caller, "worker": httpapi.Worker, "operator": httpapi.Operator}[scheme]
		}
	}
	return roles
}

func (c *Checker) find(method, template string) *routers.Route {
	item := c.Document.Paths.Value(template)
	if item == nil || item.GetOperation(method) == nil {
		return nil
	}
	return &routers.Route{Spec: c.Document, Path: template, PathItem: item, Method: method, Operation: item.GetOperation(method)}
}

// Wrap returns handler with every answer checked, and every request that
// succeeds. A field that the document does not name fails too.
func (c *Checker) Wrap(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a body that is cut short shows in the answer
		r.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, r)
		r.Body = io.NopCloser(bytes.NewReader(body))
		c.check(r, body, answer)

		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}

func (c *Checker) check(r *http.Request, body []byte, answer *httptest.ResponseRecorder) {
	method, template, _ := strings.Cut(r.Pattern, " ")
	route := c.find(method, template)
	if route == nil {
		if answer.Code != http.StatusNotFound && answer.Code != http.StatusMethodNotAllowed {
			c.t.Errorf("the OpenAPI document lacks %s %s", r.Method, r.URL.Path)
		}
		return
	}
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true}
	in := &openapi3filter.RequestValidationInput{Request: r, Route: route, Options: options}
	if prefix, _, ok := strings.Cut(template, "{id}"); ok {
		id, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, prefix), "/")
		in.PathParams = map[string]string{"id": id}
	}
	out := &openapi3filter.ResponseValidationInput{RequestValidationInput: in, Status: answer.Code, Header: answer.Header(), Options: options}
	if err := openapi3filter.ValidateResponse(r.Context(), out.SetBodyBytes(answer.Body.Bytes())); err != nil {
		c.t.Errorf("the answer to %s: %v", r.Pattern, err)
	}
	if answer.Code != http.StatusOK {
		return
	}

	options.ExcludeRequestBody = route.Operation.RequestBody == nil
	if err := openapi3filter.ValidateRequest(r.Context(), in); err != nil {
		c.t.Errorf("the request to %s: %v", r.Pattern, err)
	}
	for name := range r.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			c.t.Errorf("the OpenAPI document lacks the parameter %s of %s", name, r.Pattern)
		}
	}
	if described := route.Operation.RequestBody; described != nil {
		c.named(r.Pattern+" request", described.Value.Content, body)
	}
	c.named(r.Pattern+" answer", route.Operation.Responses.Status(http.StatusOK).Value.Content, answer.Body.Bytes())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen[route.Operation] = true
}

// named does what additionalProperties: false would. The document does not say
// that of answers, since clients must bear with fields that are added later.
func (c *Checker) named(place string, content openapi3.Content, text []byte) {
	var value any
	if media := content.Get("application/json"); media != nil && json.Unmarshal(text, &value) == nil {
		c.walk(place, media.Schema.Value, value)
	}
}

func (c *Checker) walk(place string, schema *openapi3.Schema, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if schema.Items != nil {
				c.walk(place, schema.Items.Value, item)
			}
		}
	case map[string]any:
		known := properties(schema)
		for name, member := range value {
			if described, ok := known[name]; ok {
				c.walk(path.Join(place, name), described.Value, member)
			} else if len(known) > 0 {
				c.t.Errorf("the OpenAPI document lacks the field %s in %s", name, place)
			}
		}
	}
}

func properties(schema *openapi3.Schema) openapi3.Schemas {
	all := openapi3.Schemas{}
	for _, base := range slices.Concat(schema.AllOf, schema.AnyOf) {
		maps.Copy(all, properties(base.Value))
	}
	maps.Copy(all, schema.Properties)
	return all
}

// Untried lists the operations that have not yet succeeded through Wrap.
func (c *Checker) Untried() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var untried []string
	for template, item := range c.Document.Paths.Map() {
		for method, operation := range item.Operations() {
			if !c.seen[operation] {
				untried = append(untried, method+" "+template)
			}
		}
	}
	slices.Sort(untried)
	return untried
}
