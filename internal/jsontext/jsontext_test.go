package jsontext_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/orderonce/orderonce/internal/jsontext"
)

func digest(t *testing.T, text string) [32]byte {
	t.Helper()
	sum, err := jsontext.Digest([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return sum
}

func TestTextsWithOneMeaningHaveOneDigestAndNoOthersShareIt(t *testing.T) {
	seen := make(map[[32]byte]string)
	for _, same := range [][]string{
		{`{"a":1,"b":[true,null]}`, " {\n\"b\" : [ true , null ] , \"\\u0061\":1.0}"},
		{`{"a":1,"b":[null,true]}`},
		{`100`, `1e2`, `1.00E+2`, `1000e-1`, `0.1e3`},
		{`-100`}, {`"100"`}, {`10`}, {`0`, `-0.0`, `0e9`},
		{`9007199254740993`}, {`9007199254740992`}, {`1e400`}, {`1e401`},
		{`"😀"`, `"\ud83d\ude00"`}, {`"\\u0000"`},
		{`["a","b"]`}, {`["ab"]`}, {`[["a"],"b"]`}, {`{}`}, {`[]`}, {`{"a":null}`},
	} {
		sum := digest(t, same[0])
		if other, taken := seen[sum]; taken {
			t.Errorf("%s and %s share a digest", same[0], other)
		}
		seen[sum] = same[0]
		for _, text := range same[1:] {
			if digest(t, text) != sum {
				t.Errorf("%s and %s differ", same[0], text)
			}
		}
	}
}

func TestTheDigestIsAStoredFormat(t *testing.T) {
	sum := digest(t, `{"b":[1.50,"é",false],"a":{}}`)
	if got, want := hex.EncodeToString(sum[:8]), "23d4d92e47c041e9"; got != want {
		t.Fatalf("got %s, want %s: stored tasks would no longer match their repeats", got, want)
	}
}

func TestCheckNamesThePlaceAndTheCause(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	digest(t, nested(jsontext.MaxDepth))
	for text, want := range map[string]string{
		`{"a":[0,{"b":1,"\u0062":2}]}`: "a[1].b: is repeated",
		`{"a":"x\u0000"}`:              "a: holds a NUL",
		`{"\u0000":1}`:                 "a key holds a NUL",
		"{\"a\":\"\xff\"}":             "a: is not valid UTF-8",
		`["\ud83d"]`:                   "[0]: is not valid UTF-8",
		`{"a":1} x`:                    "malformed JSON at byte 9",
		``:                             "malformed JSON",
		nested(jsontext.MaxDepth + 1):  "too deep",
	} {
		if err := jsontext.Check([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDigest(f *testing.F) {
	for _, seed := range []string{`{"a":[1e5,"\ud83d\ude00"],"":{}}`, `"\\"`, `-0.10`, `"\u0000`, "\"\xff\"", `["\ud83d\\"]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if scrubbed := jsontext.Scrub(data); !utf8.Valid(scrubbed) || json.Valid(data) && !json.Valid(scrubbed) {
			t.Fatalf("Scrub gave %q", scrubbed)
		}
		sum, err := jsontext.Digest(data)
		if err != nil {
			return
		}
		if err := jsontext.CheckDepth(data); err != nil {
			t.Fatalf("CheckDepth refuses what Digest takes: %v", err)
		}
		var value any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		rewritten, err := json.MarshalIndent(value, "", " ")
		if err != nil || digest(t, string(rewritten)) != sum {
			t.Fatalf("%q has another digest as %q (%v)", data, rewritten, err)
		}
	})
}

func TestAShortNameIsMentionedOnlyAsAWholeString(t *testing.T) {
	for text, want := range map[string]bool{
		`{"order":"17"}`: true, `{"quantity":17}`: false, `["170"]`: false, `[""]`: false,
		`[12345678]`: true, `{"a":[{"html":"<b>No. 1234567\u0038</b>"}]}`: true, `["1234","5678"]`: false,
	} {
		if got := jsontext.Mentions(text, []string{"", "17", "12345678"}); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
