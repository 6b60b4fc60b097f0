package promises

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPackagesLinkOnlyWhatTheyMay(t *testing.T) {
	var (
		// Nothing from outside the standard library: no SQL driver, router, browser or metrics.
		bare     = []string{"database/sql", "net/http", "github.com", "modernc.org", "go.yaml.in"}
		optional = []string{"orderqueue/webhook", "orderqueue/fx", "orderqueue/console", "orderqueue/ordermetrics", "orderqueue/clientapi", "orderqueue/notify"}
		sites    = []string{"trading", "rakuten", "evidence", "internal/demoshop", "internal/rig", "github.com/chromedp"}
		pgx      = []string{"github.com/jackc"}
	)
	forbidden := map[string][]string{
		"orderqueue":            slices.Concat(bare, optional, sites, []string{"accountquery"}),
		"accountquery":          slices.Concat(bare, sites, []string{"orderqueue"}),
		"trading":               slices.Concat(bare, optional, []string{"rakuten", "trading/browser", "trading/journal"}),
		"evidence":              slices.Concat(bare, []string{"orderqueue", "trading"}),
		"orderqueue/protocol":   slices.Concat(bare, []string{"orderqueue", "accountquery"}),
		"orderqueue/access":     {"github.com", "orderqueue"},
		"orderqueue/ordersql":   slices.Concat(optional, sites, pgx),
		"orderqueue/orderhttp":  slices.Concat(optional, sites, pgx, []string{"database/sql"}),
		"accountquery/querysql": slices.Concat(sites, pgx, []string{"orderqueue"}),
		"orderqueue/webhook":    slices.Concat(sites, pgx),
		"orderqueue/clientapi":  slices.Concat(sites, pgx, []string{"orderqueue/ordersql", "accountquery/querysql"}),
		"orderqueue/fx":         slices.Concat(sites, pgx),
		"orderqueue/notify":     slices.Concat(sites, pgx, []string{"orderqueue/console", "orderqueue/webhook"}),
		"orderqueue/console":    slices.Concat(sites, pgx),
		"trading/journal":       pgx,
		"trading/browser":       {"rakuten"},
		"orderqueue/gateway":    slices.Concat(sites, pgx, []string{"orderqueue/ordersql"}),
		"cmd/order-gateway":     sites,
		"cmd/order-worker":      slices.Concat(optional, pgx),
	}
	for _, p := range list(t, "./...") {
		if !slices.Contains([]string{"orderqueue/notify", "orderqueue/gateway", "cmd/order-gateway"}, p.path()) {
			forbidden[p.path()] = append(forbidden[p.path()], "orderqueue/notify", "github.com/nicholas-fedor/shoutrrr")
		}
		for _, dependency := range p.Deps {
			dependency = strings.TrimPrefix(dependency, module)
			if dependency == "orderqueue/protocol" { // the types that all packages share
				continue
			}
			for _, name := range forbidden[p.path()] {
				if dependency == name || strings.HasPrefix(dependency, name+"/") {
					t.Errorf("%s links %s", p.path(), dependency)
				}
			}
		}
		delete(forbidden, p.path())
	}
	for path := range forbidden {
		t.Errorf("there is a rule for %s, and no such package", path)
	}
}

func TestTheReferenceGatewayIsBuiltFromPublicPackages(t *testing.T) {
	// The command may read its flags and settings, check their values, and print its version.
	forSettings := regexp.MustCompile(`^(cli|settings|version)\.|^(httpapi|ids)\.(Check\w*|Loopback)$`)
	for _, p := range list(t, "./orderqueue/gateway", "./cmd/order-gateway") {
		for _, imported := range p.Imports {
			switch {
			case !strings.HasPrefix(imported, module+"internal/"):
				continue
			case p.public():
				t.Errorf("%s imports %s", p.path(), imported)
			}
			uses := regexp.MustCompile(`\b` + path.Base(imported) + `\.[A-Z]\w*`)
			for _, file := range p.GoFiles {
				for _, use := range uses.FindAllString(read(t, p.Dir, file), -1) {
					if !forSettings.MatchString(use) {
						t.Errorf("%s/%s uses %s, which an embedder cannot", p.path(), file, use)
					}
				}
			}
		}
	}
}

func TestTheModuleCanBeInstalledFromOutside(t *testing.T) {
	for line := range strings.Lines(read(t, root, "go.mod")) {
		if strings.HasPrefix(line, "replace") || strings.HasPrefix(line, "exclude") {
			t.Errorf("go install refuses a go.mod with: %s", line)
		}
	}
}

func TestAProgramOnPostgreSQLCanLeaveSQLiteOut(t *testing.T) {
	for _, p := range list(t, "-tags=orderonce_nosqlite", "-export", "./orderqueue/ordersql/postgres") { // -export compiles it
		if i := slices.IndexFunc(p.Deps, func(name string) bool { return strings.HasPrefix(name, "modernc.org") }); i >= 0 {
			t.Errorf("%s links %s", p.path(), p.Deps[i])
		}
	}
}

func TestWhatTheReleasedExamplesImportStaysWhereItIs(t *testing.T) {
	var present []string
	for _, p := range list(t, "./internal/...") {
		present = append(present, p.path())
	}
	for _, name := range []string{"internal/demoshop", "internal/version", "internal/yen"} {
		if !slices.Contains(present, name) {
			t.Errorf("the examples of v0.1.0 import %s, and no longer compile", name)
		}
	}
}
