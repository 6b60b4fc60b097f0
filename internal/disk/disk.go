// Package disk makes the names of files durable.
package disk

import (
	"errors"
	"os"
	"runtime"
)

// SyncDir makes the names in dir survive a power cut.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder; NTFS journals the names itself
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
