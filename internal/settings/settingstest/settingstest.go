// Package settingstest checks that what is written about a command's settings
// agrees with the code.
package settingstest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/settings"
)

var tableRow = regexp.MustCompile("(?m)^\\| `(RAKUTEN_\\w+)` \\|([^|]*)\\|")

// Check compares the settings that a command read with the tables under one
// "## " heading of docs/settings.md, with .env.example, and with
// [settings.Names]. root is the module's directory. A table's row starts with
// the name in backquotes, and its second cell has the default in backquotes.
func Check(t *testing.T, root, heading string, asked []settings.Setting) {
	t.Helper()
	_, section, found := strings.Cut(read(t, root, "docs/settings.md"), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("docs/settings.md has no heading %q", heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	documented := map[string]string{}
	for _, row := range tableRow.FindAllStringSubmatch(section, -1) {
		documented[row[1]] = row[2]
	}

	example := read(t, root, ".env.example")
	for _, setting := range asked {
		cell, ok := documented[setting.Name]
		delete(documented, setting.Name)
		if !ok {
			t.Errorf("docs/settings.md lacks %s under %q", setting.Name, heading)
		} else if setting.Default != "" && !strings.Contains(cell, "`"+setting.Default+"`") {
			t.Errorf("docs/settings.md gives the default of %s as%s, and the code as `%s`", setting.Name, cell, setting.Default)
		}
		if !strings.Contains(example, setting.Name+"=") {
			t.Errorf(".env.example lacks %s", setting.Name)
		}
		if !slices.Contains(settings.Names(), setting.Name) {
			t.Errorf("settings.Names lacks %s, so the other commands would warn of it", setting.Name)
		}
	}
	for name := range documented {
		t.Errorf("docs/settings.md has %s under %q, and the command does not read it", name, heading)
	}
}

func read(t *testing.T, root, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
