// Package ids makes and checks the protocol's ids and names.
package ids

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/orderonce/orderonce/internal/coded"
)

const maxLength = 128

// New returns prefix, a hyphen, the millisecond and 80 random bits. Nothing reads
// the time back: it makes new ids neighbours in an index, so that a commit of many
// writes one page of it and not one for each.
func New(prefix string) string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli())<<16)
	rand.Read(id[6:])
	return prefix + "-" + hex.EncodeToString(id[:])
}

// Check returns an Invalid error that names field, unless id is a valid id of
// a task, query, worker, claim or request.
func Check(field, id string) error {
	if err := checkLength(field, id); err != nil {
		return err
	}
	for i, c := range id {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case i == 0:
			return coded.New(coded.Invalid, "%s: must start with a letter or digit, not %q", field, c)
		case !strings.ContainsRune("._:-", c):
			return coded.New(coded.Invalid, "%s: may hold only A-Z a-z 0-9 . _ : -, not %q", field, c)
		}
	}
	if id == "lease" {
		return coded.New(coded.Invalid, `%s: "lease" is reserved`, field)
	}
	return nil
}

// CheckName is Check for a site or an account, which may be any short text. A
// space at either end is refused, since it would silently make another lane.
func CheckName(field, name string) error {
	if err := checkLength(field, name); err != nil {
		return err
	}
	switch {
	case !utf8.ValidString(name):
		return coded.New(coded.Invalid, "%s: is not valid UTF-8", field)
	case strings.ContainsFunc(name, unicode.IsControl):
		return coded.New(coded.Invalid, "%s: holds a NUL or another control character", field)
	case name != strings.TrimSpace(name):
		return coded.New(coded.Invalid, "%s: starts or ends with a space", field)
	}
	return nil
}

func checkLength(field, text string) error {
	switch {
	case text == "":
		return coded.New(coded.Invalid, "%s: is required", field)
	case len(text) > maxLength:
		return coded.New(coded.Invalid, "%s: is longer than %d bytes", field, maxLength)
	}
	return nil
}
