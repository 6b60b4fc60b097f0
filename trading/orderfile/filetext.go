package orderfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 64 << 20

var errFileTooLarge = fmt.Errorf("it is larger than %d MiB; split it", maxFileBytes>>20)

// legacyEncoding is the one that was named, or encoding.Nop for UTF-8.
func (c Config) legacyEncoding() (encoding.Encoding, error) {
	named, err := htmlindex.Get(cmp.Or(c.Encoding, "utf-8"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %.40q is not known; some names are shift_jis, euc-jp, gbk, big5, euc-kr and windows-1252", c.option("Encoding"), c.Encoding)
	case named == unicode.UTF8:
		return encoding.Nop, nil // Its decoder would replace the bytes that checkText looks for.
	}
	return named, nil
}

// readText returns the file as UTF-8 with LF. No encoding is guessed and no character
// replaced, since a changed option would buy something else.
func (c Config) readText(file io.Reader) (string, error) {
	data, err := readBounded(file)
	if err != nil {
		return "", err
	}
	named, err := c.legacyEncoding()
	if err != nil {
		return "", err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(named.NewDecoder()), data)
	if err != nil {
		return "", err
	}
	if utf8.Valid(data) && !bytes.HasSuffix(data, decoded) && utf8.RuneCount(data) < len(data) {
		// Read in a legacy encoding, UTF-8 gives wrong letters and no error.
		return "", fmt.Errorf("%s: the file looks like UTF-8, not %s; leave that out, or save it again with a BOM", c.option("Encoding"), c.Encoding)
	}
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(decoded))
	return text, c.checkText(text)
}

// readBounded refuses a large file unread, if its size can be asked for.
func readBounded(file io.Reader) ([]byte, error) {
	var data bytes.Buffer
	if f, ok := file.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > maxFileBytes {
			return nil, errFileTooLarge
		} else if err == nil {
			data.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := data.ReadFrom(io.LimitReader(file, maxFileBytes+1)); err != nil {
		return nil, err
	}
	if data.Len() > maxFileBytes {
		return nil, errFileTooLarge
	}
	return data.Bytes(), nil
}

func (c Config) checkText(text string) error {
	lineOf := func(index int) int { return 1 + strings.Count(text[:index], "\n") }
	nul, bad := strings.IndexByte(text, 0), strings.IndexRune(text, utf8.RuneError) // It also finds bytes that are not UTF-8.
	switch {
	case nul >= 0:
		return fmt.Errorf("line %d: has a NUL, as a workbook, an archive, UTF-32, or UTF-16 with no BOM has; save it as CSV or JSON in UTF-8", lineOf(nul))
	case bad < 0:
		return nil
	case c.Encoding != "":
		return fmt.Errorf("line %d: is not %s, or has lost a character; check %s", lineOf(bad), c.Encoding, c.option("Encoding"))
	case strings.HasPrefix(text[bad:], string(utf8.RuneError)):
		return fmt.Errorf("line %d: has U+FFFD, the mark of a character that was lost in a change of encoding", lineOf(bad))
	}
	return fmt.Errorf("line %d: is not UTF-8 or UTF-16; save it as UTF-8, or name its encoding, as in %s shift_jis", lineOf(bad), c.option("Encoding"))
}
