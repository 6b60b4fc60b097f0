package webhook

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func FuzzAnEndpointsWordsAreMadeSafe(f *testing.F) {
	for _, seed := range []string{"", "120", "-1", "99999999999999999999", "Wed, 21 Oct 2099 07:28:00 GMT", "\x00\xff\x1b[2J", strings.Repeat("注", 200)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if wait := retryAfter(text, time.Unix(1_800_000_000, 0)); wait < 0 || wait > maxRetryAfter {
			t.Errorf("retryAfter = %s", wait)
		}
		if plain := plainText(text); len(plain) > maxErrorBytes || !utf8.ValidString(plain) || strings.ContainsFunc(plain, unicode.IsControl) {
			t.Errorf("plainText = %q", plain)
		}
	})
}
