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
			"2569-03-01": "", "1405/05/10": "", "1970-01-01": "", "2026-03-01 (UTC) 10:00": "", "2026/03/01 (午後) 3:04": "",
		},
		"YYYY-MM-DD HH:mm UTC":        {"2026-03-01 09:30 UTC": "2026-03-01T09:30:00Z"},
		"DD/MM/YYYY|DD/MM/YYYY HH:mm": {"02/03/2026": "2026-03-02", "2/3/2026 15:11": "2026-03-02T06:11:00Z", "12/25/2026": "", "02/03/26": ""},
		"DD/MM/YYYY|MM/DD/YYYY":       {"25/12/2026": "2026-12-25", "02/03/2026": ""},
		"ddd, MMM D, YY at h:mm A":    {"Sun, Mar 1, 26 at 6:30 pm": "2026-03-01T09:30:00Z"},
		"D. MMMM YYYY, HH:mm Uhr":     {"1. März 2026, 18:30 Uhr": "2026-03-01T09:30:00Z"},
		"YYYY-MM-DDTHH:mmZ":           {"2026-03-01T10:30+01:00": "2026-03-01T09:30:00Z"},
		"epoch_ms":                    {"1772357400000": "2026-03-01T09:30:00Z", "1772357400": ""},
		"epoch_s":                     {"1772357400": "2026-03-01T09:30:00Z", "1772357400000": ""},
	} {
		reader := dateReader{calendar: calendar{zone: time.FixedZone("", 9*60*60), months: german}}
		for _, text := range strings.FieldsFunc(formats, func(r rune) bool { return r == '|' }) {
			format, err := parseDateFormat(text)
			must(t, err)
			reader.formats = append(reader.formats, format)
		}
		for text, want := range dates {
			got := ""
			if at, ok := reader.read(text, time.Time{}); ok && at.dateOnly {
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

func TestTodayAndYesterdayAreReadByTheShopsDayButNotNearItsMidnight(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	must(t, err)
	var formats []dateFormat
	for _, text := range []string{"D MMM YYYY, HH:mm", "Today, HH:mm", "Yesterday at h:mm A", "Yesterday"} {
		format, err := parseDateFormat(text)
		must(t, err)
		formats = append(formats, format)
	}
	german, japanese := []string{"Heute", "Gestern"}, []string{"今日", "昨日"}
	for _, tc := range []struct {
		days            []string
		now, text, want string
	}{
		// It is already the next day in UTC.
		{nil, "2026-12-31T22:00:00-05:00", "Today, 15:14", "2026-12-31T15:14:00-05:00"},
		{nil, "2027-01-01T09:00:00-05:00", "yesterday at 6:30 pm", "2026-12-31T18:30:00-05:00"},
		{nil, "2027-01-01T09:00:00-05:00", "Yesterday", "2026-12-31"},
		// The day before had 23 hours.
		{nil, "2026-03-09T00:30:00-04:00", "Yesterday at 1:00 AM", "2026-03-08T01:00:00-05:00"},
		{nil, "2026-12-31T12:00:00-05:00", "Today, 3:14 PM", ""},
		{nil, "2026-12-31T23:55:00-05:00", "Today, 00:01", ""},
		{nil, "2027-01-01T00:05:00-05:00", "Today, 23:58", ""},
		{nil, "2027-01-01T00:05:00-05:00", "30 Dec 2026, 23:58", "2026-12-30T23:58:00-05:00"},
		{german, "2026-12-31T12:00:00-05:00", "Heute, 11:14", "2026-12-31T11:14:00-05:00"},
		{german, "2026-12-31T12:00:00-05:00", "Vorgestern", ""},
		{japanese, "2026-12-31T12:00:00-05:00", "昨日", "2026-12-30"},
		{japanese, "2026-12-31T12:00:00-05:00", "一昨日", ""},
	} {
		now, err := time.Parse(time.RFC3339, tc.now)
		must(t, err)
		got := ""
		if at, ok := (dateReader{calendar{zone: zone, days: tc.days}, formats}).read(tc.text, now.UTC()); ok && at.dateOnly {
			got = at.Format(time.DateOnly)
		} else if ok {
			got = at.Format(time.RFC3339)
		}
		if got != tc.want {
			t.Errorf("%q at %s gave %q, want %q", tc.text, tc.now, got, tc.want)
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
