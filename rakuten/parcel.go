package rakuten

import (
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/orderqueue"
)

// stage is how far one parcel has come.
type stage struct {
	// rank orders the stages. A parcel that the site cannot place ranks lowest,
	// as it may be behind all the others.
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

// slowestParcel lets an order count as shipped or delivered only when all of it is.
func slowestParcel(body *goquery.Selection) (stage, error) {
	var slowest stage
	for i, parcel := range body.Find(styled("shipping-status")).Filter("div").EachIter() {
		s, err := readParcel(parcel)
		if err != nil {
			return stage{}, err
		}
		if i == 0 || s.rank < slowest.rank {
			slowest = s
		}
	}
	return slowest, nil
}

func readParcel(parcel *goquery.Selection) (stage, error) {
	if steps := parcel.Find(styled("item")).Filter("ul > li"); steps.Length() > 0 {
		return readBar(steps)
	}
	switch text := textOf(parcel); {
	case strings.Contains(text, "配送状況を確認できません"):
		return stage{rankUnknown, "配送状況を確認できません", ""}, nil
	case strings.Contains(text, "出荷準備中"):
		return stage{rankPreparing, "出荷準備中", orderqueue.StateOrdered}, nil
	case strings.Contains(text, "配送業者") && strings.Contains(text, "伝票番号"):
		return stage{rankTracked, "伝票番号", orderqueue.StateShipped}, nil
	default:
		return stage{}, notUnderstood("order detail: a parcel has no progress bar and says %q", clip(text))
	}
}

// readBar finds the furthest marked step. A bar shows all of its labels at every
// stage, and a short one ends at 出荷, so neither a label nor the last place
// means delivered.
func readBar(steps *goquery.Selection) (stage, error) {
	stages := []stage{
		{rankAtShop, "ショップ", orderqueue.StateOrdered},
		{rankShipped, "出荷", orderqueue.StateShipped},
		{rankAtDepot, "配達店", orderqueue.StateShipped},
		{rankDelivered, "配達完了", orderqueue.StateDelivered},
	}
	var labels []string
	marked := 0
	for i, step := range steps.EachIter() {
		labels = append(labels, textOf(step.Find(styled("title")).First()))
		if step.Is(styled("item-done")) || step.Is(styled("item-active")) || step.Is(styled("item-shipping-active")) {
			if marked != i {
				return stage{}, notUnderstood("order detail: a progress bar skips a step")
			}
			marked++
		}
	}
	sameLabel := func(label string, s stage) bool { return label == s.label }
	if !slices.EqualFunc(labels, stages, sameLabel) && !slices.EqualFunc(labels, stages[:2], sameLabel) {
		return stage{}, notUnderstood("order detail: a progress bar has the steps %q", clip(strings.Join(labels, ", ")))
	}
	// Delivery ends the watch on an order, so it needs the one mark that is known to mean it.
	if marked == 0 || marked == len(stages) && !steps.Last().Is(styled("item-shipping-active")) {
		return stage{}, notUnderstood("order detail: a progress bar is marked in an unknown way")
	}
	return stages[marked-1], nil
}
