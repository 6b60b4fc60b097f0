package evidence

import (
	"strings"
	"testing"
)

func TestFolderNamesStayReadable(t *testing.T) {
	for id, want := range map[string]string{
		"order-7.a_b": "order-7.a_b",
		"Order:7":     "Order_7+21",
		"a:b":         "a_b+2",
		"a.":          "a.+0",
		"con":         "_con",
		"nul.txt":     "_nul.txt",
		"COM1.a":      "_COM1.a+7",
		"console":     "console",
	} {
		if got, err := Folder(id); got != want || err != nil {
			t.Errorf("Folder(%q) = %q, %v; want %q", id, got, err, want)
		}
	}
}

func TestEveryIDGetsItsOwnFolderWhereCaseIsIgnored(t *testing.T) {
	ids := []string{strings.Repeat("A", 128), "a" + strings.Repeat(":", 127), "con." + strings.Repeat("Z", 124)}
	for level := []string{"a", "A", "0", "con", "CON"}; len(level[0]) < 5; {
		ids = append(ids, level...)
		var next []string
		for _, id := range level {
			for _, c := range "aA0._:-" {
				next = append(next, id+string(c))
			}
		}
		level = next
	}
	owners := map[string]string{}
	for _, id := range ids {
		name, err := Folder(id)
		if err != nil {
			t.Fatal(err)
		}
		stem, _, _ := strings.Cut(strings.ToLower(name), ".")
		if len(name) > 162 || strings.ContainsAny(name, `<>:"/\|?*~`) || strings.HasSuffix(name, ".") || stem == "con" {
			t.Errorf("Folder(%q) = %q, which is not legal everywhere", id, name)
		}
		if other, taken := owners[strings.ToLower(name)]; taken {
			t.Errorf("%q and %q share the folder %q", id, other, name)
		}
		owners[strings.ToLower(name)] = id
	}
}

func TestAnInvalidIDGetsNoFolder(t *testing.T) {
	for _, id := range []string{"", ".", "..", "../a", "a/b", `a\b`, "_con", "a+1", "a\n", "注文", strings.Repeat("a", 129)} {
		if name, err := Folder(id); err == nil {
			t.Errorf("Folder(%q) = %q, want an error", id, name)
		}
	}
}
