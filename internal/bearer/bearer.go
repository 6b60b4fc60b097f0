// Package bearer checks and compares bearer tokens. No error shows a token.
package bearer

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/ids"
)

const minLength = 16

// Check says why token cannot be used.
func Check(token string) error {
	if !FitsHeader(token) {
		return errors.New("must be printable ASCII with no space")
	}
	if len(token) < minLength {
		return fmt.Errorf("must have %d characters or more, and has %d", minLength, len(token))
	}
	return nil
}

// CheckOperators checks pairs of a name and a token, none of which may be among
// taken. The error gives the position and not the name, which is a token if the
// two were swapped.
func CheckOperators(operators iter.Seq2[string, string], taken ...string) error {
	position := 0
	for name, token := range operators {
		position++
		if ids.CheckName("name", name) != nil {
			return fmt.Errorf("operator %d: the name must have 1 to 128 bytes, no control character, and no space at either end", position)
		}
		if err := Check(token); err != nil {
			return fmt.Errorf("operator %d: the token %w", position, err)
		}
		if slices.Contains(taken, token) {
			return fmt.Errorf("operator %d: the token is the same as another, so it cannot tell who acts", position)
		}
		taken = append(taken, token)
	}
	return nil
}

// FitsHeader reports whether text is printable ASCII with no space.
func FitsHeader(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Matches reports whether given is the token known, which must not be empty. It
// compares digests, so that the time taken does not tell a length.
func Matches(given, known string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(known))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && known != ""
}
