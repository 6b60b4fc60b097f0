package promises

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	module = "github.com/orderonce/orderonce/"
	root   = "../.."
)

// listed is a package as the go command describes it.
type listed struct {
	ImportPath, Name, Dir, Doc string
	Imports, Deps              []string
	GoFiles                    []string
	TestGoFiles, XTestGoFiles  []string
	// Export is the file with the compiled package's types.
	Export string
}

func (p listed) path() string { return strings.TrimPrefix(p.ImportPath, module) }

func (p listed) public() bool {
	return strings.HasPrefix(p.ImportPath, module) && p.Name != "main" && !strings.Contains(p.ImportPath, "/internal/")
}

func list(t *testing.T, args ...string) []listed {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-json"}, args...)...)
	cmd.Dir, cmd.Stderr = root, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []listed
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
		if strings.HasPrefix(p.ImportPath, module) {
			// The test cache sees only what this process reads, and must see these change.
			_, _ = os.ReadDir(p.Dir)
		}
	}
	return packages
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestEveryPublicPackageHasACommentAndARunnableExample(t *testing.T) {
	for _, p := range list(t, "./...") {
		if p.Doc == "" && len(p.GoFiles) > 0 {
			t.Errorf("%s has no package comment", p.path())
		}
		runnable := !p.public()
		for _, file := range append(p.TestGoFiles, p.XTestGoFiles...) {
			text := read(t, p.Dir, file)
			runnable = runnable || strings.Contains(text, "\nfunc Example") && strings.Contains(text, "// Output:")
		}
		if !runnable {
			t.Errorf("%s has no Example with an output", p.path())
		}
	}
}
