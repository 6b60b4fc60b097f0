package main

import "testing"

func TestEveryRuleIsStillWhereTheListSays(t *testing.T) {
	rules, err := loadRules()
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rules {
		if _, err := r.takeOut("../../.."); err != nil || r.Old == r.New {
			t.Errorf("%s: mend its entry in internal/rig/mutate/rules: %v", r.Name, err)
		}
	}
}
