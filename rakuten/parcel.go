package rakuten

import (
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/orderqueue"
)

// stage is how far one parcel has come.
type stage struct {
	// rank orders the stages. A parcel whose stage is unknown ranks lowest, as it may be
	// behind all the others.
	rank  int
	label string
	state orderqueue.State
}

const (
	rankUnknown = iota
	rankAtShop
	rankPreparing
	rankTracked
	rankShipped
	rankAtDepot
	rankDelivered
)

// slowestParcel returns the stage of the parcel that is furthest behind. An order is
// shipped or delivered only when all its parcels are.
func slowestParcel(parcels *goquery.Selection) stage {
	var slowest stage
	for i, parcel := range parcels.EachIter() {
		s := readParcel(parcel)
		if i == 0 || s.rank < slowest.rank {
			slowest = s
		}
	}
	return slowest
}

// readParcel gives a parcel that it does not understand no state, and its words as the label.
func readParcel(parcel *goquery.Selection) stage {
	text := textOf(parcel)
	steps := parcel.Find(classSelector("item")).Filter("ul > li")
	switch {
	case steps.Length() > 0:
		if s, ok := readBar(steps); ok {
			return s
		}
	case strings.Contains(text, "配送状況を確認できません"):
		return stage{rankUnknown, "配送状況を確認できません", ""}
	case strings.Contains(text, "出荷準備中"):
		return stage{rankPreparing, "出荷準備中", orderqueue.StateOrdered}
	case strings.Contains(text, "配送業者") && strings.Contains(text, "伝票番号"):
		return stage{rankTracked, "伝票番号", orderqueue.StateShipped}
	}
	return stage{rankUnknown, shorten(text), ""}
}

// readBar finds the furthest marked step. A bar shows all of its labels at every
// stage, and a short one ends at 出荷, so neither a label nor the last place
// means delivered.
func readBar(steps *goquery.Selection) (stage, bool) {
	stages := []stage{
		{rankAtShop, "ショップ", orderqueue.StateOrdered},
		{rankShipped, "出荷", orderqueue.StateShipped},
		{rankAtDepot, "配達店", orderqueue.StateShipped},
		{rankDelivered, "配達完了", orderqueue.StateDelivered},
	}
	var labels []string
	marked := 0
	for i, step := range steps.EachIter() {
		labels = append(labels, textOf(step.Find(classSelector("title")).First()))
		if step.Is(classSelector("item-done")) || step.Is(classSelector("item-active")) || step.Is(classSelector("item-shipping-active")) {
			if marked != i {
				return stage{}, false
			}
			marked++
		}
	}
	sameLabel := func(label string, s stage) bool { return label == s.label }
	if !slices.EqualFunc(labels, stages, sameLabel) && !slices.EqualFunc(labels, stages[:2], sameLabel) {
		return stage{}, false
	}
	// The worker stops monitoring a delivered order, so accept only the one mark that is
	// known to mean delivered.
	if marked == 0 || marked == len(stages) && !steps.Last().Is(classSelector("item-shipping-active")) {
		return stage{}, false
	}
	return stages[marked-1], true
}
