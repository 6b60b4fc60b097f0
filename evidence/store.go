// Package evidence keeps what a site showed at each step of a task, on the
// worker's own disk.
//
// A step is {folder}/{NN-step}.html, .png (if the site took one) and .meta.json. When
// [Store.Save] returns, the files are synced and readable by their owner only. Nothing
// is ever overwritten. Each meta.json holds the digests of its step's files and of the
// meta.json before it, so the one digest in a report covers every step up to there,
// and [Store.Verify] finds a changed or missing file.
//
// Cookies and tokens in URLs and notes are kept out of meta.json. Pages are
// saved as they are, with whatever names and addresses they show. The digests
// are not signatures: against someone who can rewrite the whole folder, they
// prove something only beside a [Record] kept elsewhere.
package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/orderonce/orderonce/internal/disk"
	"github.com/orderonce/orderonce/internal/redact"
)

const (
	pageSuffix       = ".html"
	screenshotSuffix = ".png"
	metaSuffix       = ".meta.json"
)

var stepNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

// meta is a stored format: names may be added, never changed.
type meta struct {
	TaskID     string    `json:"task_id"`
	Step       string    `json:"step"`
	At         time.Time `json:"at"`
	URL        string    `json:"url"`
	Method     string    `json:"method"`
	Status     int       `json:"status"`
	State      string    `json:"state"`
	Note       string    `json:"note,omitzero"`
	HTMLSHA256 string    `json:"html_sha256"`
	PNGSHA256  string    `json:"png_sha256,omitzero"`
	// Previous is the "NN-step" before this one.
	Previous       string `json:"previous,omitzero"`
	PreviousSHA256 string `json:"previous_sha256,omitzero"`
}

// Store is a folder of evidence. Goroutines and processes may share one.
type Store struct{ dir string }

// Open returns the store in dir, which it creates if need be.
func Open(dir string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("evidence: no folder is named")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeDir(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("evidence: %w", err)
	}
	return &Store{dir: dir}, nil
}

// Dir returns the absolute path to which a [Record]'s Ref is relative.
func (s *Store) Dir() string { return s.dir }

// Save writes a task's next step, and returns once it would survive a power cut.
func (s *Store) Save(taskID string, step Step) (Record, error) {
	folder, err := Folder(taskID)
	if err != nil {
		return Record{}, err
	}
	if !stepNamePattern.MatchString(step.Name) {
		return Record{}, fmt.Errorf("evidence: step name %.80q is not 1 to 64 of a-z 0-9 -", step.Name)
	}
	base, sum, err := saveIn(filepath.Join(s.dir, folder), taskID, step)
	if err != nil {
		return Record{}, fmt.Errorf("evidence: save step %s of task %s: %w", step.Name, taskID, err)
	}
	return Record{Ref: folder + "/" + base, SHA256: sum}, nil
}

// Remove deletes all of a task's evidence. A task that has none is no error. A
// later step of that task is its first again.
func (s *Store) Remove(taskID string) error {
	folder, err := Folder(taskID)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(s.dir, folder)), disk.SyncDir(s.dir)); err != nil {
		return fmt.Errorf("evidence: remove that of task %s: %w", taskID, err)
	}
	return nil
}

func saveIn(dir, taskID string, step Step) (base, sum string, err error) {
	if err := makeDir(dir); err != nil {
		return "", "", err
	}
	number, previous, err := reserve(dir)
	if err != nil {
		return "", "", err
	}
	defer os.Remove(reservation(dir, number))

	m := meta{
		TaskID: taskID, Step: step.Name, At: step.At.UTC(), State: step.State, Note: redact.Text(step.Note),
		URL: redact.URL(step.Page.URL), Method: step.Page.Method, Status: step.Page.Status,
		HTMLSHA256: digest(step.Page.HTML),
	}
	if previous != "" {
		data, err := os.ReadFile(filepath.Join(dir, previous+metaSuffix))
		if err != nil {
			return "", "", err
		}
		m.Previous, m.PreviousSHA256 = previous, digest(data)
	}

	base = fmt.Sprintf("%02d-%s", number, step.Name)
	path := filepath.Join(dir, base)
	if err := writeFile(path+pageSuffix, step.Page.HTML); err != nil {
		return "", "", err
	}
	if len(step.Page.PNG) > 0 {
		m.PNGSHA256 = digest(step.Page.PNG)
		if err := writeFile(path+screenshotSuffix, step.Page.PNG); err != nil {
			return "", "", err
		}
	}
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return "", "", err
	}
	data = append(data, '\n')
	// meta.json is what makes the step exist, so it goes last.
	if err := writeFile(path+metaSuffix, data); err != nil {
		return "", "", err
	}
	return base, digest(data), nil
}

// reserve takes a step number that no file in dir has and no other writer
// holds. It also returns the last complete step.
func reserve(dir string) (number int, previous string, err error) {
	for {
		before, err := listFolder(dir)
		if err != nil {
			return 0, "", err
		}
		number = max(number, before.highest) + 1
		file, err := os.OpenFile(reservation(dir, number), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return 0, "", err
		}
		file.Close()

		// Another writer may have used the number and let go of it meanwhile.
		after, err := listFolder(dir)
		if err == nil && after.highest < number {
			return number, after.lastStep(), nil
		}
		os.Remove(file.Name())
		if err != nil {
			return 0, "", err
		}
	}
}

func reservation(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf(".%02d.reserved", number))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
