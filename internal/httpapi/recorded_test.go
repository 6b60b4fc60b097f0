package httpapi

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// exchange is a request to [decodeSample], and the answer that it must get.
type exchange struct {
	strictness        Strictness
	query, body, want string
}

// readExchanges reads a file in which each request is followed by its answer. A request
// is "strict" or "lenient", then "?" and the query string, then the body as a Go string.
func readExchanges(t *testing.T) (all []exchange) {
	t.Helper()
	data, err := os.ReadFile("testdata/exchanges.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' || c == '\r' })
	for i := 0; i < len(lines); i += 2 {
		target, quoted, _ := strings.Cut(lines[i], " ")
		strictness, query, _ := strings.Cut(target, "?")
		body, err := strconv.Unquote(quoted)
		if err != nil {
			t.Fatalf("%s: %v", lines[i], err)
		}
		all = append(all, exchange{strictness == "strict", query, body, strings.TrimSpace(lines[i+1])})
	}
	return all
}

// summary is the status with the refusal, or with the members that differ from an empty sample's.
func summary(a answer) string {
	if !a.Success {
		msg, _, _ := strings.Cut(a.Msg, ": invalid character") // the rest depends on the version of Go
		return fmt.Sprintf("%d %d %s", a.status, a.Code, msg)
	}
	text := strconv.Itoa(a.status)
	members, _ := split(a.Data)
	for _, m := range members {
		if written := fmt.Sprintf("%q:%s", m.name, m.value); !strings.Contains(emptySample, written+",") && !strings.HasSuffix(emptySample, written+"}") {
			text += " " + written
		}
	}
	return text
}

func TestOddRequestsGetTheRecordedAnswers(t *testing.T) {
	for _, e := range readExchanges(t) {
		if _, a := decodeSample(t, e.strictness, e.query, e.body); summary(a) != e.want {
			t.Errorf("?%s %q:\n got %s\nwant %s", e.query, e.body, summary(a), e.want)
		}
	}
}
