package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

const maxFileBytes = 64 << 20

var errFileTooLarge = fmt.Errorf("it is larger than %d MiB; split it", maxFileBytes>>20)

// readText reads a file, or stdin for "-", and decodes it.
func readText(name string, stdin io.Reader, encodingName string) (string, error) {
	var data bytes.Buffer
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
		info, err := file.Stat()
		if err != nil {
			return "", err
		}
		if info.Size() > maxFileBytes {
			return "", errFileTooLarge
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(io.LimitReader(source, maxFileBytes+1)); err != nil {
		return "", err
	}
	if data.Len() > maxFileBytes {
		return "", errFileTooLarge
	}
	return decodeText(data.Bytes(), encodingName)
}

// withPlainLineEnds makes one LF of an LF with the CRs before it, and one of each other CR.
func withPlainLineEnds(data []byte) string {
	var text strings.Builder
	text.Grow(len(data))
	for {
		i := bytes.IndexByte(data, '\r')
		if i < 0 {
			text.Write(data)
			return text.String()
		}
		text.Write(data[:i])
		rest := bytes.TrimLeft(data[i:], "\r")
		if !bytes.HasPrefix(rest, []byte("\n")) {
			text.WriteString(strings.Repeat("\n", len(data)-i-len(rest)))
		}
		data = rest
	}
}

// decodeText returns the file as UTF-8 with LF. It guesses no legacy encoding
// and replaces no character, since a changed option would buy something else.
func decodeText(data []byte, encodingName string) (string, error) {
	e, err := encodingOf(data, encodingName)
	if err != nil {
		return "", err
	}
	if e != encoding.Nop {
		if data, err = e.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	text := withPlainLineEnds(data)
	bad := strings.IndexRune(text, utf8.RuneError) // It also finds bytes that are not UTF-8.
	if bad < 0 {
		return text, nil
	}
	line := 1 + strings.Count(text[:bad], "\n")
	switch {
	case encodingName != "":
		return "", fmt.Errorf("line %d: is not %s, or has lost a character; check --encoding", line, encodingName)
	case strings.HasPrefix(text[bad:], string(utf8.RuneError)):
		return "", fmt.Errorf("line %d: has U+FFFD, the mark of a character that was lost in a change of encoding", line)
	}
	return "", fmt.Errorf("line %d: is not UTF-8 or UTF-16; save it as UTF-8, or name its encoding, as in --encoding shift_jis", line)
}

// encodingOf believes a byte order mark before the name that was given.
func encodingOf(data []byte, name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	if err != nil && name != "" {
		return nil, fmt.Errorf("--encoding: %.40q is not known; some names are shift_jis, euc-jp, gbk, big5, euc-kr and windows-1252", name)
	}
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00"):
		return nil, errors.New("it is UTF-32 or not text; save it as UTF-8")
	case starts("PK\x03\x04"), starts("\xd0\xcf\x11\xe0"), starts("\x1f\x8b"):
		return nil, errors.New("it is a workbook or an archive; give CSV, JSON or JSON Lines")
	case starts("\xfe\xff"), starts("\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), nil
	case starts("\xff\xfe"), len(data) > 1 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case starts("\uFEFF"), name == "", named == unicode.UTF8:
		return encoding.Nop, nil
	case utf8.Valid(data) && utf8.RuneCount(data) < len(data):
		// Read in a legacy encoding, UTF-8 gives wrong letters and no error.
		return nil, fmt.Errorf("--encoding: the file looks like UTF-8, not %s; leave the flag out, or save it again with a BOM", name)
	}
	return named, nil
}
