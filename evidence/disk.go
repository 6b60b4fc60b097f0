package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/orderonce/orderonce/internal/disk"
)

var stepFilePattern = regexp.MustCompile(`^(([0-9]{2,9})-[a-z0-9-]+)(\.html|\.png|\.meta\.json)$`)

// listing is what a task's folder holds.
type listing struct {
	// steps are the "NN-step" names that have a meta.json, in order.
	steps []string
	// highest is the largest step number in use, including files left by an interrupted save.
	highest int
}

func (l listing) lastStep() string {
	if len(l.steps) == 0 {
		return ""
	}
	return l.steps[len(l.steps)-1]
}

func listFolder(dir string) (listing, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return listing{}, err
	}
	var l listing
	numbers := map[string]int{}
	for _, entry := range entries {
		match := stepFilePattern.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[2]) // the pattern admits only what fits
		l.highest = max(l.highest, number)
		if match[3] == metaSuffix {
			l.steps = append(l.steps, match[1])
			numbers[match[1]] = number
		}
	}
	slices.SortStableFunc(l.steps, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	return l, nil
}

// writeFile makes path appear whole or not at all, and durably.
func writeFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, ".*.tmp") // mode 0600
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.Remove(file.Name())
		return err
	}
	return disk.SyncDir(dir)
}

// makeDir is os.MkdirAll that also syncs the parent of each folder it makes.
func makeDir(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return disk.SyncDir(parent)
}
