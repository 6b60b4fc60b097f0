package settings

import (
	"time"
	_ "time/tzdata" // a zone must be found on a machine without a zone database
)

// TimeZone returns the zone in which all the commands count days and show times.
func (s *Source) TimeZone() *time.Location {
	const name = "RAKUTEN_TIME_ZONE"
	text := s.String(name, "Asia/Tokyo")
	zone, err := time.LoadLocation(text)
	if err != nil {
		s.Failf(name, "%q is not a time zone, such as America/New_York, UTC or Local", text)
		return time.UTC
	}
	return zone
}
