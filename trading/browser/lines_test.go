package browser

import "testing"

func TestATimeIsTheSameOptionInAControlAndInTheCart(t *testing.T) {
	shown := func(value string) string {
		return optionRules{}.asShown(map[string][]string{"Deliver at": {value}})["Deliver at"]
	}
	for value, want := range map[string]string{
		"18:30":               "18:30",
		"18:30:00":            "18:30",
		"18:00":               "18:00",
		"2026-03-01T18:30":    "2026-03-01 18:30",
		"2026-03-01 18:30:00": "2026-03-01 18:30",
		"18:30:15":            "18:30:15",
		"Psalm 18:30:00":      "Psalm 18:30:00",
	} {
		if got := shown(value); got != want {
			t.Errorf("%q reads as %q, want %q", value, got, want)
		}
	}
}
