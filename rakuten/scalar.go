package rakuten

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
)

// scalar is a JSON string, number or boolean, kept as it was written: the
// site's types are unconfirmed, and no number may pass through a float. Null
// and an absent key are both empty.
type scalar string

var zeroFraction = regexp.MustCompile(`^(\d+)\.0{1,2}$`)

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{', '[':
		return fmt.Errorf("%s stands where a number or a string is expected", shorten(string(data)))
	case '"', 'n':
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// lenientScalar is a scalar that is empty, and no error, if it is an object or an array.
type lenientScalar struct{ scalar }

func (o *lenientScalar) UnmarshalJSON(data []byte) error {
	if o.scalar.UnmarshalJSON(data) != nil {
		o.scalar = ""
	}
	return nil
}

// wholeNumber drops the empty fraction of a number written like 1980.0.
func (s scalar) wholeNumber() string {
	return zeroFraction.ReplaceAllString(strings.TrimSpace(string(s)), "$1")
}

func (s scalar) count() (int, error) {
	n, err := strconv.ParseUint(s.wholeNumber(), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a count", shorten(string(s)))
	}
	return int(n), nil
}

func (s scalar) yen() (orderqueue.Money, error) { return amount.Yen.Parse(s.wholeNumber()) }

// parseTime reads ISO 8601. A time without an offset is in zone.
func (s scalar) parseTime(zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, string(s), zone); err == nil && !t.IsZero() {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not an ISO 8601 time", shorten(string(s)))
}

func japan() *time.Location { return time.FixedZone("JST", 9*60*60) }
