package browser

import (
	"regexp"
	"time"

	"github.com/orderonce/orderonce/trading"
)

type submitStep struct {
	button                   *locator
	payment                  trading.Payment
	done, refused, unpaid    marks
	orderNumber, payDeadline *field
	zone                     *time.Location
	request                  *regexp.Regexp
	challengeHosts           hosts
}

func (p *Profile) readSubmit(s *section) {
	p.submit = submitStep{
		button:         s.locator("button", required),
		done:           s.marks("done", required),
		refused:        s.marks("refused", optional),
		orderNumber:    s.field("order_number", optional, inMarkup),
		unpaid:         s.marks("unpaid", optional),
		payDeadline:    s.field("pay_deadline", optional, inMarkup),
		zone:           s.zone("utc_offset"),
		request:        s.pattern("request"),
		challengeHosts: s.hosts("challenge_hosts"),
	}
	switch payment := s.text("payment", required); payment {
	case "at_submit":
		p.submit.payment = trading.PaymentAtSubmit
	case "on_delivery":
		p.submit.payment = trading.PaymentOnDelivery
	case "by_person", "":
		p.submit.payment = trading.PaymentByPerson
	default:
		s.at("payment").fail("write at_submit, on_delivery or by_person, not %q", payment)
	}
}
