package demoshop

import (
	"os"
	"strings"
	"testing"
)

func TestEveryItemCodeIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../examples/demoshop/doc.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range specialItems {
		if !strings.Contains(string(doc), "//\t"+item.Code+" ") {
			t.Errorf("examples/demoshop/doc.go lacks the item %s", item.Code)
		}
	}
}
