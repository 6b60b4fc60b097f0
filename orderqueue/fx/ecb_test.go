package fx

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// ecbDay has the bank's format, and invented rates.
func ecbDay(date, rates string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>
<gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01" xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">
	<gesmes:subject>Reference rates</gesmes:subject>
	<gesmes:Sender><gesmes:name>European Central Bank</gesmes:name></gesmes:Sender>
	<Cube><Cube time='` + date + `'>` + rates + `</Cube></Cube>
</gesmes:Envelope>`
}

const someRates = `<Cube currency='USD' rate='1.2000'/><Cube currency='JPY' rate='160.00'/><Cube currency='KRW' rate='1500'/>`

func fetch(t *testing.T, status int, body string) (Rates, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	return ECB{URL: server.URL}.Fetch(t.Context())
}

func TestTheBanksRatesAreCrossedThroughTheEuro(t *testing.T) {
	rates, err := fetch(t, http.StatusOK, ecbDay("2026-07-27", someRates+`<Cube currency='TRY' rate='N/A'/><Cube currency='CHF' rate='1e999999999'/>`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(rates.PerYen), "map[CHF:0 EUR:0.00625 JPY:1 KRW:9.375 TRY:0 USD:0.0075]"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestAnAnswerThatIsNotTheRatesIsAnError(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusServiceUnavailable, ecbDay("2026-07-27", someRates), "HTTP 503"},
		{http.StatusOK, "<html>Maintenance</html>", "not the reference rates"},
		{http.StatusOK, "<Envelope/>", "no day"},
		{http.StatusOK, ecbDay("today", someRates), "no date"},
		{http.StatusOK, ecbDay("2026-07-27", `<Cube currency='JPY' rate='0'/>`), "no rate for the yen"},
		{http.StatusOK, ecbDay("2026-07-27", someRates)[:400], "not the reference rates"},
	} {
		if _, err := fetch(t, c.status, c.body); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestRatesStayCurrentOverWeekendsAndBankHolidays(t *testing.T) {
	for date, next := range map[string]string{
		"2026-07-27": "2026-07-28", // a Monday
		"2026-07-31": "2026-08-03", // a Friday
		"2026-04-02": "2026-04-07", // Easter
		"2027-03-25": "2027-03-30",
		"2038-04-22": "2038-04-27",
		"2049-04-15": "2049-04-20",
		"2026-04-30": "2026-05-04", // May Day
		"2025-12-24": "2025-12-29", // Christmas
		"2026-12-31": "2027-01-04",
	} {
		rates, err := readECB(strings.NewReader(ecbDay(date, someRates)))
		if got := rates.CurrentUntil.Format(time.RFC3339); err != nil || got != next+"T21:00:00Z" {
			t.Errorf("the rates of %s are current until %s (%v), want the evening of %s", date, got, err, next)
		}
	}
}

func FuzzReadECB(f *testing.F) {
	f.Add(ecbDay("2026-07-27", someRates))
	f.Add(ecbDay("0000-01-01", `<Cube currency='JPY' rate='.0000001'/><Cube rate='-1'/>`))
	f.Fuzz(func(t *testing.T, text string) {
		if rates, err := readECB(strings.NewReader(text)); err == nil && rates.PerYen["JPY"].String() != "1" {
			t.Fatalf("a yen buys %s yen", rates.PerYen["JPY"])
		}
	})
}
