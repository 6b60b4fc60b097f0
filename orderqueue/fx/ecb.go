package fx

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// ECB is a [Source] of the European Central Bank's daily reference rates,
// crossed through the euro. The bank publishes them for information only.
type ECB struct {
	// URL is the bank's eurofxref-daily.xml by default.
	URL string
	// Client is http.DefaultClient by default.
	Client *http.Client
}

const ecbURL = "https://www.ecb.europa.eu/stats/eurofxref/eurofxref-daily.xml"

// Fetch downloads the latest day's rates.
func (e ECB) Fetch(ctx context.Context) (Rates, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, cmp.Or(e.URL, ecbURL), nil)
	if err != nil {
		return Rates{}, fmt.Errorf("ECB: %w", err)
	}
	resp, err := cmp.Or(e.Client, http.DefaultClient).Do(req)
	if err != nil {
		return Rates{}, fmt.Errorf("ECB: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return Rates{}, fmt.Errorf("ECB: HTTP %d", resp.StatusCode)
	}
	rates, err := readECB(io.LimitReader(resp.Body, 1<<20))
	if err != nil {
		return Rates{}, fmt.Errorf("ECB: %w", err)
	}
	return rates, nil
}

// ecbFile is three levels of Cube: one around all, one for a day, and one for
// the units of a currency that a euro buys.
type ecbFile struct {
	XMLName xml.Name `xml:"Envelope"`
	Days    []struct {
		Date  string `xml:"time,attr"`
		Rates []struct {
			Currency string `xml:"currency,attr"`
			PerEuro  string `xml:"rate,attr"`
		} `xml:"Cube"`
	} `xml:"Cube>Cube"`
}

func readECB(r io.Reader) (Rates, error) {
	var file ecbFile
	if err := xml.NewDecoder(r).Decode(&file); err != nil {
		return Rates{}, fmt.Errorf("not the reference rates: %w", err)
	}
	if len(file.Days) == 0 {
		return Rates{}, errors.New("the file holds no day")
	}
	day := file.Days[0]
	date, err := time.Parse(time.DateOnly, day.Date)
	if err != nil {
		return Rates{}, fmt.Errorf("the day %.32q is no date", day.Date)
	}

	perEuro := map[string]decimal.Decimal{"EUR": decimal.NewFromInt(1)}
	for _, rate := range day.Rates {
		// An exponent could ask for a number with millions of digits.
		if len(rate.PerEuro) > 32 || strings.ContainsAny(rate.PerEuro, "eE") {
			rate.PerEuro = ""
		}
		// One that cannot be read becomes zero, which the Book rejects without the rest.
		perEuro[rate.Currency], _ = decimal.NewFromString(rate.PerEuro)
	}
	yen := perEuro["JPY"]
	if !yen.IsPositive() {
		return Rates{}, fmt.Errorf("there is no rate for the yen on %s", day.Date)
	}

	// The bank publishes at about 16:00 in Frankfurt. By 21:00 UTC it is late.
	rates := Rates{Source: "ecb", PerYen: make(map[string]decimal.Decimal), CurrentUntil: nextWorkingDay(date).Add(21 * time.Hour)}
	for currency, units := range perEuro {
		rates.PerYen[currency] = divide(units, yen)
	}
	return rates, nil
}

// nextWorkingDay follows the calendar of the TARGET payment system, as the bank does.
func nextWorkingDay(day time.Time) time.Time {
	for {
		day = day.AddDate(0, 0, 1)
		easter := easterSunday(day.Year())
		switch date := day.Format("01-02"); {
		case day.Weekday() == time.Saturday, day.Weekday() == time.Sunday:
		case date == "01-01", date == "05-01", date == "12-25", date == "12-26":
		case day.Equal(easter.AddDate(0, 0, -2)), day.Equal(easter.AddDate(0, 0, 1)):
		default:
			return day
		}
	}
}

// easterSunday is the Sunday after the church's spring full moon.
func easterSunday(year int) time.Time {
	golden, century := year%19, year/100
	days := (19*golden + 15 + century - century/4 - (8*century+13)/25) % 30
	if days == 29 || days == 28 && golden > 10 {
		days--
	}
	moon := time.Date(year, time.March, 21+days, 0, 0, 0, 0, time.UTC)
	return moon.AddDate(0, 0, 7-int(moon.Weekday()))
}
