package orderexport

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// spoolMemory is how much of an export is held before it goes to a temporary file.
const spoolMemory = 4 << 20

// spool takes the rows of an export as the queue lists them, and gives them back by
// the time of their orders. Of a row that is in the file, only its place is in memory.
type spool struct {
	rows []spooledRow
	// file has the first fileBytes bytes, and recent the rest.
	file      *os.File
	fileBytes int64
	recent    []byte
}

type spooledRow struct {
	orderedAt, seq int64
	start          int64
	length         int
}

func (s *spool) add(t *orderqueue.Task, row string) error {
	s.rows = append(s.rows, spooledRow{t.OrderedAt.UnixMicro(), t.Seq, s.fileBytes + int64(len(s.recent)), len(row)})
	s.recent = append(s.recent, row...)
	if len(s.recent) < spoolMemory {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("a large export needs a temporary file: %w", err)
	}
	return nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "orderonce-export-")
		if err != nil {
			return err
		}
		// Where an open file can be removed, not even a kill leaves the orders behind.
		_ = os.Remove(s.file.Name())
	}
	n, err := s.file.Write(s.recent)
	s.fileBytes, s.recent = s.fileBytes+int64(n), s.recent[:0]
	return err
}

// writeTo writes the rows in order, with separator between them.
func (s *spool) writeTo(w io.Writer, head, separator, tail string) error {
	slices.SortFunc(s.rows, func(a, b spooledRow) int {
		return cmp.Or(cmp.Compare(a.orderedAt, b.orderedAt), cmp.Compare(a.seq, b.seq))
	})
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	_, _ = out.WriteString(head)
	var text []byte
	for i, row := range s.rows {
		text = slices.Grow(text[:0], row.length)[:row.length]
		if row.start >= s.fileBytes {
			copy(text, s.recent[row.start-s.fileBytes:])
		} else if _, err := s.file.ReadAt(text, row.start); err != nil {
			return err
		}
		_, _ = out.WriteString(textIf(i > 0, separator))
		_, _ = out.Write(text)
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	_ = s.file.Close() // nothing in it is to be kept
	if err := os.Remove(s.file.Name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
