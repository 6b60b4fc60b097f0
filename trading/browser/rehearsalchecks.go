package browser

import (
	"regexp"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

var (
	likeADate = regexp.MustCompile(`^\d{1,4}/\d\d?/\d{1,4}\b|^\d{4}-\d\d-\d\d(?:$|[ T])|^\d\d?\.\d\d?\.\d{4}\b|\d:\d\d\b|\d年`)
	likeALink = regexp.MustCompile(`^(?:https?://|/)\S+$`)
	fewDigits = regexp.MustCompile(`^\d{1,3}$`)
)

func (r *row) wrongKind(f *field, text, looksLike string) {
	r.site.duringRehearsal(func(log *rehearsalLog) {
		log.addMiss(miss{at: f.at, err: notYet("%s reads %q, which looks like %s", f.at, shorten(text), looksLike), final: true})
	})
}

func (r *row) isAmount(text string) bool {
	amounts := r.site.profile.amounts
	_, err := amounts.Parse(text)
	return err == nil && amounts.HasSign("", text, "")
}

func (r *row) checkOrderNumber(l *orderList, number string) {
	switch {
	case likeADate.MatchString(number):
		r.wrongKind(l.number, number, "a date")
	case r.isAmount(number):
		r.wrongKind(l.number, number, "an amount")
	case l.stages[normalizeText(number)] != "":
		r.wrongKind(l.number, number, "a state")
	}
}

func (r *row) checkTitle(f *field, title string) {
	switch {
	case likeALink.MatchString(title):
		r.wrongKind(f, title, "a link")
	case title != "" && strings.Count(title, " ") == 0 && r.isAmount(title):
		r.wrongKind(f, title, "an amount")
	}
}

// checkAmount skips yen, where a price can be three digits with no sign.
func (r *row) checkAmount(f *field, text string, money orderqueue.Money) {
	if r.lenient && f.amountFormat == asText && money.Yen() == nil && fewDigits.MatchString(text) {
		r.wrongKind(f, text, "a count; for a plain number, give its format")
	}
}
