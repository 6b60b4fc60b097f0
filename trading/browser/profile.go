package browser

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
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

	// amounts reads the shop's prices and totals.
	amounts *amount.Format

	loginURL                      string
	account                       route
	signedIn                      marks
	signedOut, blocked, challenge marks

	item      itemPage
	cart      cartPage
	checkout  checkoutPages
	submit    submitStep
	pageRules pageRules
	// history is nil for a site with its own readers.
	history *historyPages
	// order is nil if the history is all that the shop shows of an order.
	order *orderPage
	// paths has each path into the page's state, by its key.
	paths map[string][]string
}

type itemPage struct {
	path, query, optionLabel              *regexp.Regexp
	keepParams                            []string
	variantParam                          string
	title, sku, url, price, stock, seller *field
	variant, options, quantity, add       *locator
	unavailable, added, incomplete        marks
	// variantPages means that choosing a variant leads to another item.
	variantPages bool
	// oneAtATime means that the page has no quantity, and each click adds one unit.
	oneAtATime bool
	// steps come before the choices, and afterAdd after the click on add.
	steps, afterAdd []step
}

type cartPage struct {
	route
	lines                 lineList
	empty                 marks
	remove, confirmRemove *locator
	options               optionRules
}

// optionRules say how the options in a cart differ from those on the item's page.
type optionRules struct {
	ignore []string
	// defaults means that the cart also lists what the item's page had chosen by itself.
	defaults bool
	// A value of more than cutAfter characters is shown as its start and cutMark.
	cutAfter int
	cutMark  string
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
	file := &profileFile{name: name, paths: map[string][]string{}}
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
		p.base, err = parseBaseURL(raw)
		if err != nil {
			top.at("base_url").fail("%v", err)
		}
	}
	p.hosts = top.hosts("hosts")
	if slices.Contains(p.hosts, anyHost) {
		top.at("hosts").fail("name the shop's hosts; %q would allow any", anyHost)
	}
	readers := need(p.site != siteWithReaders)
	p.amounts = readAmountFormat(top)
	file.calendar = readCalendar(top)

	account := top.section("account", required)
	p.loginURL = account.text("login_url", optional)
	p.account = p.readRoute(account, "check_url", required)
	p.signedIn = account.marks("signed_in", optional)

	pages := top.section("pages", required)
	p.signedOut = pages.marks("signed_out", required)
	p.blocked = pages.marks("blocked", optional)
	p.challenge = pages.marks("challenge", optional)

	p.pageRules = readPageRules(top)
	p.readItem(top.section("item", required), readers)
	p.readCart(top.section("cart", required))
	p.readCheckout(top.section("checkout", required))
	p.readSubmit(top.section("submit", required))
	p.readOrders(top.section("history", readers), top.section("order", optional))

	file.refuseUnknownKeys()
	if err := file.err(); err != nil {
		return nil, err
	}
	p.digest, p.paths = digestOf(top.node), file.paths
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

func readAmountFormat(top *section) *amount.Format {
	currency := strings.ToUpper(cmp.Or(top.text("currency", optional), "JPY"))
	format, err := amount.NewFormat(currency, top.text("number_format", optional), top.texts("currency_sign")...)
	if errors.Is(err, amount.ErrCurrency) {
		top.at("currency").fail("%v", err)
	} else if err != nil {
		top.at("number_format").fail("%v", err)
	}
	return format
}

func (p *Profile) readItem(s *section, title need) {
	p.item = itemPage{
		path:         s.pattern("path"),
		query:        s.pattern("query"),
		optionLabel:  s.pattern("option_label"),
		keepParams:   s.texts("keep_params"),
		variantParam: s.text("variant_param", optional),
		variantPages: s.flag("variant_pages"),
		title:        s.field("title", title, inEither),
		sku:          s.field("sku", optional, inEither),
		url:          s.field("url", optional, inEither),
		price:        s.amountField("price", optional, inEither),
		stock:        s.field("stock", optional, inEither),
		seller:       s.field("seller", optional, inEither),
		unavailable:  s.marks("unavailable", optional),
		variant:      s.locator("variant", optional),
		options:      s.locator("options", optional),
		quantity:     s.locator("quantity", optional),
		add:          s.locator("add", required),
		added:        s.marks("added", optional),
		incomplete:   s.marks("incomplete", optional),
		oneAtATime:   s.flag("one_at_a_time"),
		steps:        s.steps("steps"),
		afterAdd:     s.steps("after_add"),
	}
	if p.item.oneAtATime && s.has("quantity") {
		s.at("one_at_a_time").fail("is for a page with no quantity")
	}
}

func (p *Profile) readCart(s *section) {
	options := s.nested("options", optional, s.source())
	p.cart = cartPage{
		route:         p.readRoute(s, "url", required),
		lines:         s.lineListWith(options, required),
		remove:        s.locator("remove", required),
		confirmRemove: s.locator("confirm_remove", optional),
		options:       readOptionRules(options),
	}
	p.cart.empty = s.marks("empty", need(p.cart.lines.rows != nil))
	if lines := p.cart.lines; lines.itemURL == nil && lines.sku != nil && p.item.sku == nil {
		s.at("sku").fail("needs item.sku, or the item cannot be found in the cart")
	}
}

func readOptionRules(s *section) optionRules {
	rules := optionRules{ignore: s.texts("ignore"), defaults: s.flag("defaults"), cutMark: s.text("cut_mark", need(s.has("cut_after")))}
	if text := s.text("cut_after", need(s.has("cut_mark"))); text != "" {
		rules.cutAfter, _ = strconv.Atoi(text) // 0 is refused too
		if rules.cutAfter < 1 {
			s.at("cut_after").fail("write a number of characters, not %q", text)
		}
	}
	return rules
}
