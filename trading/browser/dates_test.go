package browser

import (
	"strings"
	"testing"
	"time"
)

func TestADateIsReadOnlyWhenItCanMeanOneMoment(t *testing.T) {
	german := strings.Fields("Januar Februar März April Mai Juni Juli August September Oktober November Dezember")
	// The keys are formats, joined by "|". A date without a time is wanted as a day.
	for formats, dates := range map[string]map[string]string{
		"": {
			"2026-03-01T09:30:05.5Z": "2026-03-01T09:30:05Z", "2026-03-01 18:30:05": "2026-03-01T09:30:05Z",
			"注文日時：2026/03/01(日) 18:30": "2026-03-01T09:30:00Z", "２０２６年３月１日（日） ９時３０分": "2026-03-01T00:30:00Z",
			"2026/03/01": "2026-03-01", "March 1st, 2026": "2026-03-01", "1 Mar 2026": "2026-03-01",
			"03/01/2026 18:30": "", "2026/03/01 6:30 PM": "", "2026/03/01 18:30 +0100": "", "2026/02/30 18:30": "", "1772357400": "",
		},
		"DD/MM/YYYY|DD/MM/YYYY HH:mm": {"02/03/2026": "2026-03-02", "2/3/2026 15:11": "2026-03-02T06:11:00Z", "12/25/2026": "", "02/03/26": ""},
		"DD/MM/YYYY|MM/DD/YYYY":       {"25/12/2026": "2026-12-25", "02/03/2026": ""},
		"ddd, MMM D, YY at h:mm A":    {"Sun, Mar 1, 26 at 6:30 pm": "2026-03-01T09:30:00Z"},
		"D. MMMM YYYY, HH:mm Uhr":     {"1. März 2026, 18:30 Uhr": "2026-03-01T09:30:00Z"},
		"YYYY-MM-DDTHH:mmZ":           {"2026-03-01T10:30+01:00": "2026-03-01T09:30:00Z"},
		"epoch_ms":                    {"1772357400000": "2026-03-01T09:30:00Z", "1772357400": ""},
		"epoch_s":                     {"1772357400": "2026-03-01T09:30:00Z", "1772357400000": ""},
	} {
		reader := dateReader{calendar: calendar{time.FixedZone("", 9*60*60), german}}
		for _, text := range strings.FieldsFunc(formats, func(r rune) bool { return r == '|' }) {
			format, err := parseDateFormat(text)
			must(t, err)
			reader.formats = append(reader.formats, format)
		}
		for text, want := range dates {
			got := ""
			if at, ok := reader.read(text); ok && at.dateOnly {
				got = at.Format(time.DateOnly)
			} else if ok {
				got = at.UTC().Format(time.RFC3339)
			}
			if got != want {
				t.Errorf("%q with the formats %q gave %q, want %q", text, formats, got, want)
			}
		}
	}
}

func TestAValueIsNotFoundInsideALongerWordOrNumber(t *testing.T) {
	for texts, want := range map[[2]string]bool{
		{"To: 1 Main St, Springfield", "1 main st"}: true, {"11 Main St or 1 Main St", "1 Main St"}: true, {"東京都見本町1-2-3", "見本町1-2-3"}: true,
		{"11 Main St", "1 Main St"}: false, {"Coupon SAVE100", "SAVE10"}: false, {"見本町1-2-3", "見本町1-2"}: false,
	} {
		if got := containsWords(texts[0], texts[1]); got != want {
			t.Errorf("holdsWords(%q) = %t", texts, got)
		}
	}
}
