package main

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

//go:embed rules/*.json
var ruleFiles embed.FS

// rule is a safety rule, and the edit that takes it out.
type rule struct {
	Name string `json:"rule"`
	File string `json:"file"`
	// Old stands exactly once in the file, and is replaced by New.
	Old string `json:"old"`
	New string `json:"new"`
	// Tests is the package whose tests must notice. The default is the file's.
	Tests string `json:"tests"`
	// Run picks some of those tests, as the flag -run does, where all would be slow.
	Run string `json:"run"`
}

func loadRules() (all []rule, err error) {
	files, err := ruleFiles.ReadDir("rules")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		data, err := ruleFiles.ReadFile("rules/" + file.Name())
		if err != nil {
			return nil, err
		}
		var rules []rule
		if err := json.Unmarshal(data, &rules); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		all = append(all, rules...)
	}
	return all, nil
}

// testSet is the tests that must notice a rule.
type testSet struct{ pkg, run string }

func (r rule) tests() testSet { return testSet{"./" + cmp.Or(r.Tests, path.Dir(r.File)), r.Run} }

// takeOut returns the file's source without the rule.
func (r rule) takeOut(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, r.File))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), r.Old); n != 1 {
		return "", fmt.Errorf("%s has %q %d times, and must have it once", r.File, r.Old, n)
	}
	return strings.Replace(string(source), r.Old, r.New, 1), nil
}
