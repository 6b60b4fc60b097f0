package browser

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

type submitStep struct {
	button                   *locator
	payment                  trading.Payment
	done, refused, unpaid    marks
	orderNumber, payDeadline *field
	request                  *regexp.Regexp
	// requestByGet says that request is a GET, which otherwise counts as a read.
	requestByGet bool
	// confirm matches the whole text of a confirm box that belongs to the press.
	confirm        *regexp.Regexp
	challengeHosts hosts
}

func (p *Profile) readSubmit(s *section) {
	p.submit = submitStep{
		button:         s.locator("button", required),
		done:           s.marks("done", required),
		refused:        s.marks("refused", optional),
		orderNumber:    s.field("order_number", optional, inMarkup),
		unpaid:         s.marks("unpaid", optional),
		payDeadline:    s.dateField("pay_deadline", inMarkup, s.zone("utc_offset")),
		request:        s.pattern("request"),
		confirm:        readConfirm(s.get("confirm", optional)),
		challengeHosts: s.hosts("challenge_hosts"),
	}
	method := strings.ToUpper(s.text("request_method", optional))
	p.submit.requestByGet = method == http.MethodGet
	if method != "" && (!p.submit.requestByGet || !s.has("request")) {
		s.at("request_method").fail("write GET, beside request; any other method needs no mention")
	}
	payment := s.text("payment", required)
	switch payment {
	case "at_submit":
		p.submit.payment = trading.PaymentAtSubmit
	case "on_delivery", "by_invoice":
		p.submit.payment = trading.PaymentOnDelivery
	case "by_person", "":
		p.submit.payment = trading.PaymentByPerson
	default:
		s.at("payment").fail("write at_submit, on_delivery or by_person, not %q", payment)
	}
}

// readConfirm takes a box's text, or a pattern for one whose text varies.
func readConfirm(v value) *regexp.Regexp {
	if v.node == nil {
		return nil
	}
	if v.isText() {
		return regexp.MustCompile("^" + regexp.QuoteMeta(normalizeText(v.text())) + "$")
	}
	keys := v.section()
	keys.get("pattern", required)
	pattern := keys.pattern("pattern")
	if pattern == nil {
		return nil
	}
	whole, err := regexp.Compile("^(?:" + pattern.String() + ")$")
	if err != nil {
		keys.at("pattern").fail("%v", err)
	}
	return whole
}

// isOrder reports whether a request is the one that the profile says places the order.
func (s *Site) isOrder(method, address string) bool {
	if s.profile == nil || s.profile.submit.request == nil {
		return false
	}
	submit := s.profile.submit
	return (isWrite(method) || submit.requestByGet && method == http.MethodGet) && submit.request.MatchString(address)
}
