package browser

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

const (
	profileVersion = "1"
	maxProfileSize = 256 << 10
	// siteWithReaders reads items and orders with code of its own.
	siteWithReaders = "rakuten"
)

// Profile says how to buy at one shop. docs/profiles.md describes its file.
type Profile struct {
	site   string
	digest string
	base   *url.URL
	hosts  hosts

	loginURL, checkURL            string
	signedIn                      marks
	signedOut, blocked, challenge marks

	item     itemPage
	cart     cartPage
	checkout checkoutPages
	submit   submitStep
	habits   habits
	// history and order are nil for a site with its own readers.
	history, order *orderPage
}

type itemPage struct {
	path                            *regexp.Regexp
	keepParams                      []string
	variantParam                    string
	title                           *field
	variant, options, quantity, add *locator
	unavailable, added, incomplete  marks
}

type cartPage struct {
	url                   string
	lines                 lineList
	empty                 marks
	remove, confirmRemove *locator
}

type checkoutPages struct {
	url   string
	steps []step
	total *field
	// expected holds the address and the payment method, unless they are unchecked.
	expected []expectation
}

type step struct {
	target *locator
	// value is what to choose in the target. If empty, the target is clicked.
	value    string
	optional bool
	when     marks
}

type expectation struct {
	field    *field
	contains string
}

type orderPage struct {
	url                                         string
	orders                                      list
	number, placedAt, total, payDeadline, stage *field
	stages                                      map[string]orderqueue.State
	zone                                        *time.Location
	lines                                       lineList
	// none marks an empty page of the history, or a missing order.
	none, last marks
}

// LoadProfile reads the profile in a file.
func LoadProfile(path string) (*Profile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the site profile: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxProfileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the site profile: %w", err)
	}
	return ParseProfile(path, data)
}

// ParseProfile reads a profile. Its error lists every mistake, one to a line, as
// "name:line: key: cause".
func ParseProfile(name string, data []byte) (*Profile, error) {
	file := &profileFile{name: name}
	top := file.parse(data)
	if version := top.text("version", required); version != "" && version != profileVersion {
		top.at("version").fail("this program reads version %s, not %q", profileVersion, version)
	}
	if err := file.err(); err != nil {
		return nil, err
	}

	p := &Profile{site: top.text("site", required)}
	if p.site != "" && strings.ContainsFunc(p.site, isNotNamePart) {
		top.at("site").fail("use only letters, digits and . _ -")
	}
	if raw := top.text("base_url", required); raw != "" {
		var err error
		if p.base, err = parseBaseURL(raw); err != nil {
			top.at("base_url").fail("%v", err)
		}
	}
	p.hosts = top.hosts("hosts")
	if slices.Contains(p.hosts, anyHost) {
		top.at("hosts").fail("name the shop's hosts; %q would allow any", anyHost)
	}
	readers := need(p.site != siteWithReaders)

	account := top.section("account", required)
	p.loginURL = account.text("login_url", optional)
	p.checkURL = p.readURL(account, "check_url", required)
	p.signedIn = account.marks("signed_in", optional)

	pages := top.section("pages", required)
	p.signedOut = pages.marks("signed_out", required)
	p.blocked = pages.marks("blocked", optional)
	p.challenge = pages.marks("challenge", optional)

	p.habits = readHabits(top)
	p.readItem(top.section("item", required), readers)
	p.readCart(top.section("cart", required))
	p.readCheckout(top.section("checkout", required))
	p.readSubmit(top.section("submit", required))
	p.history = p.readOrders(top.section("history", readers), true)
	p.order = p.readOrders(top.section("order", readers), false)

	file.refuseUnknownKeys()
	if err := file.err(); err != nil {
		return nil, err
	}
	p.digest = digestOf(top.node)
	return p, nil
}

// Site returns the name that tasks give as their site.
func (p *Profile) Site() string { return p.site }

// Digest identifies what the profile says, as SHA-256 in hex. Comments, spacing,
// quoting and the order of keys do not change it.
func (p *Profile) Digest() string { return p.digest }

func isNotNamePart(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
}

func (p *Profile) readURL(s *section, key string, n need) string {
	raw := s.text(key, n)
	if raw == "" || p.base == nil {
		return raw
	}
	u, err := p.base.Parse(raw)
	if err == nil {
		err = append(hosts{hostOf(p.base)}, p.hosts...).check(u)
	}
	if err != nil {
		s.at(key).fail("%v", err)
	}
	return raw
}

func (p *Profile) readItem(s *section, title need) {
	p.item = itemPage{
		path:         s.pattern("path"),
		variantParam: s.text("variant_param", optional),
		title:        s.field("title", title, inMarkup),
		unavailable:  s.marks("unavailable", optional),
		variant:      s.locator("variant", optional),
		options:      s.locator("options", optional),
		quantity:     s.locator("quantity", optional),
		add:          s.locator("add", required),
		added:        s.marks("added", optional),
		incomplete:   s.marks("incomplete", optional),
	}
	for _, param := range s.list("keep_params", optional) {
		p.item.keepParams = append(p.item.keepParams, param.text())
	}
}

func (p *Profile) readCart(s *section) {
	p.cart = cartPage{
		url:           p.readURL(s, "url", required),
		lines:         s.lineList(required),
		remove:        s.locator("remove", required),
		confirmRemove: s.locator("confirm_remove", optional),
	}
	p.cart.empty = s.marks("empty", need(p.cart.lines.rows != nil))
}

func (p *Profile) readCheckout(s *section) {
	c := &p.checkout
	if c.url = p.readURL(s, "url", optional); c.url == "" {
		c.url = p.cart.url
	}
	for _, entry := range s.list("steps", optional) {
		c.steps = append(c.steps, readStep(entry.section()))
	}
	c.total = s.field("total", required, inMarkup)
	for _, key := range []string{"address", "payment_method"} {
		v := s.get(key, required)
		if v.isText() && v.node.Value == "unchecked" {
			continue
		}
		keys := v.section()
		c.expected = append(c.expected, expectation{keys.asField(inMarkup), squeeze(keys.text("expect", required))})
	}
}

func readStep(s *section) step {
	st := step{optional: s.flag("optional"), when: s.marks("when", optional)}
	if s.oneOf("click", "choose") == "choose" {
		st.target, st.value = s.locator("choose", required), s.text("value", required)
	} else {
		st.target = s.locator("click", optional)
	}
	return st
}

func (p *Profile) readOrders(s *section, history bool) *orderPage {
	if s.node == nil {
		return nil
	}
	page := &orderPage{url: p.readURL(s, "url", required), orders: s.rowList(), zone: s.zone("utc_offset")}
	from := page.orders.source()
	page.number = s.field("number", required, from)
	page.placedAt = s.field("placed_at", need(history), from)
	page.total = s.field("total", optional, from)
	page.payDeadline = s.field("pay_deadline", optional, from)
	page.stage = s.field("stage", need(s.has("stages")), from)
	page.stages = readStages(s.section("stages", need(s.has("stage"))))
	page.lines = s.nested("lines", required, from).lineList(optional)

	placeholder := "{number}"
	if history {
		placeholder = "{page}"
		page.none = s.marks("empty", need(page.orders.rows != nil))
		page.last = s.marks("last", optional)
	} else {
		page.none = s.marks("missing", optional)
	}
	if page.url != "" && !strings.Contains(page.url, placeholder) {
		s.at("url").fail("must contain %s", placeholder)
	}
	return page
}

func readStages(s *section) map[string]orderqueue.State {
	stages := map[string]orderqueue.State{}
	for _, word := range s.keys() {
		state := orderqueue.State(s.text(word, required))
		if state != "" && !state.Placed() && state != orderqueue.StateCancelled {
			s.at(word).fail("write ordered, awaiting_payment, paid, shipped, delivered or cancelled, not %q", state)
		}
		stages[squeeze(word)] = state
	}
	return stages
}
