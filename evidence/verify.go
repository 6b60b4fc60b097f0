package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNone means that the store holds no step of the task.
var ErrNone = errors.New("no evidence")

// Saved is a step as it was read back. Its URL and note are the redacted ones,
// and a file that fails its check is left out of its Page.
type Saved struct {
	Record
	Step
}

// Problem is a file that is not as it was saved.
type Problem struct {
	// File is relative to the evidence folder.
	File string
	// Missing is false for a file that has changed.
	Missing bool
}

// String names the file and what is wrong with it.
func (p Problem) String() string {
	if p.Missing {
		return p.File + " is missing"
	}
	return p.File + " has changed"
}

// Steps reads a task's steps, in order. It fails if [Store.Verify] would find a
// problem, and then also returns what can still be read.
func (s *Store) Steps(taskID string) ([]Saved, error) {
	a, err := s.audit(taskID, nil)
	if err != nil {
		return nil, err
	}
	if len(a.problems) > 0 {
		return a.steps, fmt.Errorf("evidence: %s", a.problems[0])
	}
	return a.steps, nil
}

// Verify checks every file of a task against its digest, and returns those that have
// changed or are missing. No file holds the digest of the last meta.json: pass the
// records that the journal or the gateway holds to check that too.
func (s *Store) Verify(taskID string, known ...Record) ([]Problem, error) {
	a, err := s.audit(taskID, known)
	if err != nil {
		return nil, err
	}
	return a.problems, nil
}

// audit is one reading of a task's folder.
type audit struct {
	dir, folder string
	steps       []Saved
	problems    []Problem
}

func (s *Store) audit(taskID string, known []Record) (*audit, error) {
	folder, err := Folder(taskID)
	if err != nil {
		return nil, err
	}
	a := &audit{dir: filepath.Join(s.dir, folder), folder: folder}
	list, err := listFolder(a.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("evidence: %w", err)
	}
	if len(list.steps) == 0 && len(known) == 0 {
		return nil, fmt.Errorf("%w of task %s in %s", ErrNone, taskID, s.dir)
	}
	for _, base := range list.steps {
		if err := a.readStep(taskID, base); err != nil {
			return nil, fmt.Errorf("evidence: %w", err)
		}
	}
	for _, record := range known {
		base, ok := strings.CutPrefix(record.Ref, folder+"/")
		if !ok {
			return nil, fmt.Errorf("evidence: %q is not a step of task %s", record.Ref, taskID)
		}
		a.expect(base, record.SHA256)
	}
	return a, nil
}

func (a *audit) readStep(taskID, base string) error {
	data, err := os.ReadFile(filepath.Join(a.dir, base+metaSuffix))
	if err != nil {
		return err
	}
	saved := Saved{Record: Record{Ref: a.folder + "/" + base, SHA256: digest(data)}}
	_, saved.Name, _ = strings.Cut(base, "-")

	var m meta
	if json.Unmarshal(data, &m) != nil || m.TaskID != taskID || m.Step != saved.Name {
		a.addProblem(base+metaSuffix, false)
		a.steps = append(a.steps, saved)
		return nil
	}
	if m.Previous != "" {
		a.expect(m.Previous, m.PreviousSHA256)
	}
	saved.At, saved.State, saved.Note = m.At, m.State, m.Note
	saved.Page = Page{URL: m.URL, Method: m.Method, Status: m.Status}
	saved.Page.HTML, err = a.readFile(base+pageSuffix, m.HTMLSHA256)
	if err != nil {
		return err
	}
	if m.PNGSHA256 != "" {
		saved.Page.PNG, err = a.readFile(base+screenshotSuffix, m.PNGSHA256)
		if err != nil {
			return err
		}
	}
	a.steps = append(a.steps, saved)
	return nil
}

// readFile returns the file only if it has the digest.
func (a *audit) readFile(name, sum string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(a.dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		a.addProblem(name, true)
	case err != nil:
		return nil, err
	case digest(data) != sum:
		a.addProblem(name, false)
	default:
		return data, nil
	}
	return nil, nil
}

// expect checks a step that was read already against a digest from elsewhere.
func (a *audit) expect(base, sum string) {
	i := slices.IndexFunc(a.steps, func(s Saved) bool { return s.Ref == a.folder+"/"+base })
	if i < 0 || !strings.EqualFold(a.steps[i].SHA256, sum) {
		a.addProblem(base+metaSuffix, i < 0)
	}
}

func (a *audit) addProblem(name string, missing bool) {
	problem := Problem{File: a.folder + "/" + name, Missing: missing}
	if !slices.Contains(a.problems, problem) {
		a.problems = append(a.problems, problem)
	}
}
