package main

import (
	"testing"
	"time"
)

func TestAPeriodHasWholeDaysWhereTheClocksSkipMidnight(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago")
	if err != nil {
		t.Fatal(err)
	}
	for day, want := range map[string]string{
		"2025-09-06": "09-06 00:00 to 09-07 01:00",
		"2025-09-07": "09-07 01:00 to 09-08 00:00",
	} {
		since, until, err := period{From: day, To: day}.bounds(zone)
		if got := since.Format("01-02 15:04") + " to " + until.Format("01-02 15:04"); err != nil || got != want {
			t.Errorf("%s is %s, want %s: %v", day, got, want, err)
		}
	}
}
