package orderqueue

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Suspect describes an order that may be a task's, so that a person can judge
// it. A field is empty when the shop does not show it.
//
// The gateway keeps 20 texts in each list, 256 bytes of each text, and 32 KiB
// of details for a task.
type Suspect struct {
	Number   string    `json:"number"`
	PlacedAt time.Time `json:"placed_at,omitzero"`
	State    State     `json:"state,omitzero"`
	Total    Money     `json:"total,omitzero"`
	// Lines has a readable text for each of the order's lines.
	Lines []string `json:"lines,omitzero"`
	// Agrees and Differs say in a few words how the order compares with the task.
	Agrees  []string `json:"agrees,omitzero"`
	Differs []string `json:"differs,omitzero"`
}

const (
	maxSuspects       = 100
	maxSuspectTexts   = 20
	maxSuspectText    = 256
	maxSuspectDetails = 32 << 10
)

// cleanNumbers drops blank and repeated order numbers. Nil stays nil, and
// empty stays empty.
func cleanNumbers(numbers []string) []string {
	if numbers == nil {
		return nil
	}
	kept := []string{}
	for _, number := range numbers {
		number = cleanLabel(number)
		if number != "" && len(kept) < maxSuspects && !slices.Contains(kept, number) {
			kept = append(kept, number)
		}
	}
	return kept
}

func cleanLabel(text string) string { return strings.TrimSpace(scrub(text, maxLabel)) }

// detailsOf returns the first description of each of the numbers, cleaned, up to the
// size limit.
func detailsOf(numbers []string, details []Suspect) (kept []Suspect) {
	room := maxSuspectDetails
	for _, number := range numbers {
		i := slices.IndexFunc(details, func(s Suspect) bool { return cleanLabel(s.Number) == number })
		if i < 0 {
			continue
		}
		suspect := details[i].cleaned()
		encoded, err := json.Marshal(suspect)
		if err == nil && len(encoded) <= room {
			kept, room = append(kept, suspect), room-len(encoded)
		}
	}
	return kept
}

// cleaned drops invalid fields. It refuses nothing, because the doubt must reach the gateway.
func (s Suspect) cleaned() Suspect {
	s.Number = cleanLabel(s.Number)
	if checkTime("placed_at", &s.PlacedAt) != nil {
		s.PlacedAt = time.Time{}
	}
	if s.State.rank() < 0 {
		s.State = ""
	}
	if s.Total.check("total") != nil {
		s.Total = Money{}
	}
	s.Lines, s.Agrees, s.Differs = cleanTexts(s.Lines), cleanTexts(s.Agrees), cleanTexts(s.Differs)
	return s
}

func cleanTexts(texts []string) (kept []string) {
	for _, text := range texts[:min(len(texts), maxSuspectTexts)] {
		kept = append(kept, scrub(text, maxSuspectText))
	}
	return kept
}

func cloneSuspects(suspects []Suspect) []Suspect {
	out := slices.Clone(suspects)
	for i, s := range out {
		out[i].Lines, out[i].Agrees, out[i].Differs = slices.Clone(s.Lines), slices.Clone(s.Agrees), slices.Clone(s.Differs)
	}
	return out
}
