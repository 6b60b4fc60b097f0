package promises

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsLinksLeadSomewhereAndTheReadmeListsEveryPage(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	readme := filepath.Join(root, "README.md")
	for _, page := range pages {
		if !strings.Contains(read(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	links := regexp.MustCompile(`\]\(([^):#\s]*)(#[^)]*)?\)`)
	for _, page := range append(pages, readme, filepath.Join(root, "CHANGELOG.md")) {
		for _, link := range links.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !anchors(read(t, target))[link[2]] {
				t.Errorf("%s links to %s%s, which is not there", page, link[1], link[2])
			}
		}
	}
}

func anchors(markdown string) map[string]bool {
	found, punctuation := make(map[string]bool), regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(markdown, -1) {
		found["#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
	}
	return found
}
