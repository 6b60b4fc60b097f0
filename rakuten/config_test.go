package rakuten

import (
	"slices"
	"testing"

	"github.com/orderonce/orderonce/trading/browser"
)

func TestAStandInLeavesNoOtherHostAllowed(t *testing.T) {
	for standIn, want := range map[string][]string{
		"":                       {itemHost, historyHost, signInHost, memberHost, "shop.invalid"},
		"http://127.0.0.1:8080/": {"127.0.0.1:8080"},
	} {
		cfg, err := Config{StandInURL: standIn, Browser: browser.Config{Hosts: []string{"shop.invalid"}}}.withDefaults()
		if err != nil || !slices.Equal(cfg.Browser.Hosts, want) {
			t.Errorf("with the stand-in %q: got the hosts %q, %v; want %q", standIn, cfg.Browser.Hosts, err, want)
		}
	}
}
