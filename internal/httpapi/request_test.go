package httpapi

import (
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/internal/coded"
)

type sample struct {
	Name   string            `json:"name,omitzero"`
	Count  int64             `json:"count,omitzero" validate:"min=0"`
	Yen    *int64            `json:"yen,omitzero"`
	Code   coded.Code        `json:"code,omitzero"`
	Flag   bool              `json:"flag,omitzero"`
	At     time.Time         `json:"at,omitzero"`
	Wait   time.Duration     `json:"wait"`
	Tags   []string          `json:"tags,omitzero"`
	Labels map[string]string `json:"labels,omitzero"`
	Raw    json.RawMessage   `json:"raw,omitzero"`
	Detail string            `json:"detail,omitzero"`
}

const emptySample = `{"name":null,"count":0,"yen":null,"code":null,"flag":false,"at":null,"wait":0,"tags":[],"labels":{},"raw":null,"detail":null}`

// decodeSample returns what a route would get from the query and the body.
func decodeSample(t testing.TB, strictness Strictness, query, body string) (sample, answer) {
	t.Helper()
	var in sample
	rt := newRouter(t, Route{Method: http.MethodPost, Path: "/x", Admit: Caller, Cut: "detail", Handle: func(r *Request) (any, error) {
		r.URL.RawQuery = query
		err := r.Decode(&in, strictness)
		return in, err
	}})
	a := ask(t, rt, apiToken, http.MethodPost, "/x", body)
	return in, a
}

func TestInputIsReadInEachFormThatIsAllowed(t *testing.T) {
	noon := time.Date(2026, 7, 30, 3, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		strictness  Strictness
		query, body string
		want        sample
	}{
		{Strict, "", "", sample{}},
		{Strict, "", "\uFEFF\r\n{\"name\": \"赤\"}\r\n", sample{Name: "赤"}},
		{Strict, "", "null\n", sample{}},
		{Strict, "", `{"name":null,"yen":null,"at":null,"raw":null,"labels":{"a":null,"b":""}}`, sample{Labels: map[string]string{"b": ""}}},
		{Strict, "", `{"count":9007199254740993.0,"yen":0}`, sample{Count: 9007199254740993, Yen: new(int64(0))}},
		{Strict, "", `{"raw":{"n": 9007199254740993, "s":"<&>"}}`, sample{Raw: []byte(`{"n": 9007199254740993, "s":"<&>"}`)}},
		{Strict, "", `{"at":"2026-07-30T12:00:00+09:00","wait":0.5}`, sample{At: noon, Wait: time.Second / 2}},
		{Strict, "", `{"at":"2026-07-30 12:00:00.000+0900"}`, sample{At: noon}},
		{Strict, "at=2026-07-30T12:00:00+09:00&count=&flag=1", "", sample{At: noon, Flag: true}},
		{Strict, "tags=a,b&tags=c&name=w&wait=1e99", `{"name":"w"}`, sample{Name: "w", Tags: []string{"a", "b", "c"}, Wait: (1<<31 - 1) * time.Second}},
		{Lenient, "new=1", `{"Name":"x","new":{"a":1,"a":2},"new":1}`, sample{}},
		{Lenient, "", "{\"name\":\"a\\u0000b\xffc\"}", sample{Name: "a\uFFFDb\uFFFDc"}},
		{Lenient, "", `{"detail":"` + strings.Repeat("x", 2*MaxBody) + `"}`, sample{Detail: strings.Repeat("x", keepCut)}},
	} {
		got, a := decodeSample(t, c.strictness, c.query, c.body)
		if diff := cmp.Diff(c.want, got); diff != "" || !a.Success {
			t.Errorf("%s %s: %s\n%s", c.query, excerpt(c.body), a.Msg, excerpt(diff))
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, depth := range []int{33, 100_000} {
		_, a := decodeSample(t, Strict, "", `{"raw":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}")
		if a.status != 422 || !strings.HasPrefix(a.Msg, "raw: ") {
			t.Errorf("depth %d: got %d %q", depth, a.status, a.Msg)
		}
	}
}

func TestABodyMayBeExactlyAsLargeAsTheLimit(t *testing.T) {
	for size, want := range map[int]int{MaxBody: 200, MaxBody + 1: 413, MaxBody + maxCut + 1: 413} {
		if _, a := decodeSample(t, Strict, "", "{}"+strings.Repeat(" ", size-2)); a.status != want {
			t.Errorf("%d bytes: got %d, want %d", size, a.status, want)
		}
	}
}

func TestAnAnswerLeavesNoFieldOutAndAClientGetsItsZerosBack(t *testing.T) {
	_, a := decodeSample(t, Strict, "", "")
	if string(a.Data) != emptySample {
		t.Errorf("got %s", a.Data)
	}
	var back sample
	if err := json.Unmarshal(a.Data, &back); err != nil {
		t.Fatal(err)
	}
	new(codec).restoreZeros(reflect.ValueOf(&back))
	if diff := cmp.Diff(sample{}, back); diff != "" {
		t.Error(diff)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("name=a&tags=b,c&wait=1.5", `{"count":1.0,"at":"2026-07-30t12:00:00z","labels":{"a":"\""},"raw":[{}]}`, true)
	f.Add("at=2026-07-30+12:00:00+09:00", "\uFEFF{\"detail\":\"\xff\\u0000\\ud800\",\"x\":1}", false)
	f.Fuzz(func(t *testing.T, query, body string, strict bool) {
		got, a := decodeSample(t, Strictness(strict), query, body)
		if !a.Success && (a.Code != coded.Invalid && a.Code != coded.TooLarge || !strings.Contains(a.Msg, ": ")) {
			t.Fatalf("got %d %q", a.status, a.Msg)
		}
		if text := got.Name + got.Detail + strings.Join(got.Tags, ""); a.Success && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
			t.Fatalf("%q got through", text)
		}
	})
}

func FuzzTextSurvivesTheBodyAndTheQueryString(f *testing.F) {
	f.Add("a\"b\\c\n\x7f\u2028<赤>+&=%")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) || len(text) > 1000 {
			t.Skip()
		}
		got, a := decodeSample(t, Strict, "detail="+url.QueryEscape(text), `{"name":`+string(appendString(nil, text))+"}")
		if got.Name != text || got.Detail != text {
			t.Errorf("got %q and %q: %s", got.Name, got.Detail, a.Msg)
		}
	})
}
