package rakuten_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/trading/browser"
)

func TestTheDraftProfileLoadsOnlyOnceItsOwnerHasFilledTheBlanks(t *testing.T) {
	data, err := os.ReadFile("../examples/profiles/rakuten.draft.yaml")
	must(t, err)
	_, draftErr := browser.ParseProfile("draft", data)
	if draftErr == nil {
		t.Fatal("the draft loads as it is")
	}
	completed := string(data)
	for key, value := range map[string]string{
		"cart.variant":            "{path: sku}",
		"cart.options":            "{state: choices.*, name: {path: name}, value: {path: value}}",
		"cart.empty":              "{text: 空です}",
		"checkout.address":        "{label: お届け先, expect: 見本町}",
		"checkout.payment_method": "{label: 支払い方法, expect: カード}",
		"submit.payment":          "at_submit",
	} {
		if !strings.Contains(draftErr.Error(), key) {
			t.Errorf("the blank %s is not named in: %v", key, draftErr)
		}
		_, name, _ := strings.Cut(key, ".")
		completed = regexp.MustCompile(`(?m)^  `+name+`:\r?$`).ReplaceAllLiteralString(completed, "  "+name+": "+value)
	}
	_, err = browser.ParseProfile("completed", []byte(completed))
	must(t, err)
}
