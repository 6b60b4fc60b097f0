package demoshop

import (
	"os"
	"strings"
	"testing"
)

func TestEveryItemCodeIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../docs/demo-shop.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range special {
		if !strings.Contains(string(doc), "| `"+item.Code+"` |") {
			t.Errorf("docs/demo-shop.md lacks the item %s", item.Code)
		}
	}
}
