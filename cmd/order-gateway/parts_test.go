package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
)

func TestTheConsoleSignsInAndMetricsNeedAToken(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	must(p.client(t, testToken).Submit(t.Context(), order("t-1")))
	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	visit := func(method, path, token string, form url.Values, status int, mention string) {
		t.Helper()
		req := must(http.NewRequestWithContext(t.Context(), method, p.url+path, strings.NewReader(form.Encode())))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
		resp, err := browser.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if body := string(must(io.ReadAll(resp.Body))); resp.StatusCode != status || !strings.Contains(body, mention) {
			t.Errorf("%s %s: HTTP %d, want %d and %q in:\n%s", method, path, resp.StatusCode, status, mention, body)
		}
	}
	visit(http.MethodGet, "/console/tasks", "", nil, http.StatusOK, `name="token"`)
	visit(http.MethodPost, "/console/sign-in", "", url.Values{"token": {"wrong"}}, http.StatusUnauthorized, "not the API token")
	visit(http.MethodPost, "/console/sign-in", "", url.Values{"token": {testToken}}, http.StatusOK, "sign-out")
	visit(http.MethodGet, "/console/tasks", "", nil, http.StatusOK, "t-1")

	visit(http.MethodGet, "/metrics", "", nil, http.StatusUnauthorized, "1001")
	visit(http.MethodGet, "/metrics", testToken, nil, http.StatusOK, `orderonce_tasks{status="queued"} 1`)
}

func TestAFixedRateIsLockedAtSubmitAndOutlivesAChangeOfTheSetting(t *testing.T) {
	t.Parallel()
	dir, req := t.TempDir(), order("t-1")
	req.SettleCurrency = "USD"
	p := start(t, dir, "RAKUTEN_FX_SOURCE=fixed", "RAKUTEN_FX_FIXED_YEN=USD=125", "RAKUTEN_FX_MARKUP_PERCENT=2")
	must(p.client(t, testToken).Submit(t.Context(), req))
	p.kill()

	client := start(t, dir, "RAKUTEN_FX_SOURCE=fixed", "RAKUTEN_FX_FIXED_YEN=USD=140").client(t, testToken)
	claim := orderqueue.Claim{TaskID: "t-1", WorkerID: "w1", ClaimID: "c1"}
	must(client.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID}))
	must(client.Report(t.Context(), orderqueue.Report{Claim: claim, State: orderqueue.StatePaid, Facts: orderqueue.Facts{PayableYen: new(int64(10_001))}}))
	if rate := must(client.Get(t.Context(), "t-1")).Settlement; rate.Amount() != "81.61" {
		t.Errorf("10,001 yen at 125 with 2%% is 81.61, not %+v", rate)
	}
}

func TestABadRateSettingIsNamed(t *testing.T) {
	t.Parallel()
	for bad, others := range map[string][]string{
		"RAKUTEN_FX_SOURCE=bank":               nil,
		"RAKUTEN_FX_FIXED_YEN=":                {"RAKUTEN_FX_SOURCE=fixed"},
		"RAKUTEN_FX_FIXED_YEN=USD=150":         nil,
		"RAKUTEN_FX_FIXED_YEN=USD=0":           {"RAKUTEN_FX_SOURCE=fixed"},
		"RAKUTEN_FX_FIXED_YEN=USD=150,5":       {"RAKUTEN_FX_SOURCE=fixed"},
		"RAKUTEN_FX_FIXED_YEN=USD=150,usd=140": {"RAKUTEN_FX_SOURCE=fixed"},
		"RAKUTEN_FX_MARKUP_PERCENT=1,5":        nil,
		"RAKUTEN_FX_MAX_AGE_SECONDS=60":        {"RAKUTEN_FX_SOURCE=fixed", "RAKUTEN_FX_FIXED_YEN=USD=150"},
	} {
		name, _, _ := strings.Cut(bad, "=")
		environ := append([]string{"RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_API_TOKEN=" + testToken, bad}, others...)
		runOnce(t, command(t.TempDir(), environ), cli.ExitUsage, name+": ")
	}
}
