package gateway

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/openapi/openapitest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

const testToken = "0123456789abcdef"

func build(t *testing.T, cfg Config) (*Gateway, error) {
	store, err := ordersql.Open(t.Context(), filepath.Join(t.TempDir(), "gateway.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return New(t.Context(), store, cfg)
}

func TestTheOpenAPIDocumentHasEveryRouteWithItsTokens(t *testing.T) {
	g, err := build(t, Config{Tokens: access.Tokens{API: testToken}, ClientAPI: ClientAPIConfig{Site: "phone"}})
	if err != nil {
		t.Fatal(err)
	}
	checker := openapitest.New(t)
	for _, m := range g.mounts {
		// The console's pages are for people, and no part of the API.
		if !checker.Routes(m.handler) && m.prefix != "/console" && checker.Document.Paths.Value(m.prefix) == nil {
			t.Errorf("the OpenAPI document lacks %q", m.prefix)
		}
	}
}

func TestAGatewayWithoutATokenIsRefused(t *testing.T) {
	if _, err := build(t, Config{}); err == nil || !strings.Contains(strings.ToLower(err.Error()), "token") {
		t.Errorf("got %v", err)
	}
}

func TestUnderAPrefixItServesItsPartsAndShowsTheProgramsOwnJobs(t *testing.T) {
	own := func() []orderqueue.Routine { return []orderqueue.Routine{{Name: "invoices"}} }
	g, err := build(t, Config{Tokens: access.Tokens{API: testToken}, Routines: own})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/health": "invoices", "/metrics": "invoices", "/api/account/queries": `"total":0`, "/openapi.json": `"openapi"`, "/metricsx": `"success":false`,
	} {
		req, answer := httptest.NewRequest(http.MethodGet, "/orders"+path, nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+testToken)
		if http.StripPrefix("/orders", g).ServeHTTP(answer, req); !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%s lacks %s: %d %.200s", path, want, answer.Code, answer.Body)
		}
	}
}
