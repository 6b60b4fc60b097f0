package browser

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// editedStage is a stage with a browser of its own, and pairs of old and new text
// replaced in its profile. The shop's server also answers as another site.
func editedStage(t *testing.T, edits ...string) *stageRig {
	t.Helper()
	rig := &stageRig{handlers: map[string]http.HandlerFunc{}, requests: map[string]int{}}
	rig.shop = rig.serve("")
	rig.stand(t, edits...)
	return rig
}

// stand gives a rig that has a shop its browser and its first pages.
func (r *stageRig) stand(t *testing.T, edits ...string) {
	t.Helper()
	t.Cleanup(r.shop.Close)
	r.site = ownSite(t, stageProfileAt(t, r.shop.URL, edits...), "")
	must(t, r.site.saveRehearsal())
	r.page("GET /item", `<h1>お茶</h1>`)
	r.page("POST /order", thanks)
	r.page("POST /api/order", thanks)
}

func stageProfileAt(t *testing.T, address string, edits ...string) *Profile {
	t.Helper()
	_, port, _ := strings.Cut(address, "127.0.0.1")
	text := edited(t, stageProfile, append([]string{"BASE", address + "\nhosts: localhost" + port, "BANK", "bank.localhost"}, edits...)...)
	profile, err := ParseProfile("stage.yaml", []byte(text))
	must(t, err)
	return profile
}

func asOtherSite(server *httptest.Server) string {
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
}

// hang answers nothing until the browser gives up.
func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
