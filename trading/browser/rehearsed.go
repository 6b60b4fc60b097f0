package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ErrNotRehearsed means that [Site.Rehearse] has not passed with the profile as it now stands.
var ErrNotRehearsed = errors.New("the site profile has not been rehearsed")

// rehearsalRecord is the record of the last rehearsal that passed.
type rehearsalRecord struct {
	Digest  string    `json:"digest"`
	BaseURL string    `json:"base_url"`
	At      time.Time `json:"at"`
}

func (s *Site) recordPath() string { return filepath.Join(s.cfg.DataDir, "rehearsed.json") }

func (s *Site) saveRehearsal() error {
	data, err := json.Marshal(rehearsalRecord{s.profile.digest, s.base.String(), s.cfg.Now().UTC()})
	if err != nil {
		return err
	}
	// A record that a crash cuts short reads as none.
	return os.WriteFile(s.recordPath(), data, 0o600)
}

// Rehearsed returns when the profile, as it now stands, passed a rehearsal in this
// data folder. Otherwise its error wraps [ErrNotRehearsed], and no checkout will
// press. Call it at the start, to refuse live mode early. With no profile there is
// nothing to rehearse, and it returns zero values.
func (s *Site) Rehearsed() (time.Time, error) {
	if s.profile == nil {
		return time.Time{}, nil
	}
	var last rehearsalRecord
	data, err := os.ReadFile(s.recordPath())
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return time.Time{}, ErrNotRehearsed
	case err != nil:
		return time.Time{}, fmt.Errorf("%w: %s cannot be read: %w", ErrNotRehearsed, s.recordPath(), err)
	case last.Digest != s.profile.digest:
		return time.Time{}, fmt.Errorf("%w since it was changed", ErrNotRehearsed)
	case last.BaseURL != s.base.String():
		return time.Time{}, fmt.Errorf("%w at %s, only at %s", ErrNotRehearsed, s.base, last.BaseURL)
	}
	return last.At, nil
}

// checkRehearsed also refuses a press during a rehearsal, which reads past a page's problems.
func (s *Site) checkRehearsed() error {
	if s.rehearsal.Load() != nil {
		return fmt.Errorf("%w: its rehearsal is still running", ErrNotRehearsed)
	}
	_, err := s.Rehearsed()
	return err
}
