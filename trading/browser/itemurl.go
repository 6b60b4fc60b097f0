package browser

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// normalizeItem refuses a URL that is not an item's at this shop, and drops its
// fragment and every parameter that does not identify the item.
func (s *Site) normalizeItem(item trading.BasketItem) (trading.BasketItem, error) {
	u, err := url.Parse(strings.TrimSpace(item.ItemURL))
	if err == nil {
		err = s.checkItemURL(u)
	}
	if err != nil {
		return item, fmt.Errorf("%w: item_url: %w", trading.ErrInvalidIntent, err)
	}
	address, variant := s.itemURL(u)
	if variant != "" && item.VariantID != "" && variant != item.VariantID {
		return item, fmt.Errorf("%w: item_url names the variant %q, and variant_id is %q", trading.ErrInvalidIntent, variant, item.VariantID)
	}
	item.ItemURL, item.VariantID = address.String(), cmp.Or(item.VariantID, variant)
	return item, nil
}

// checkItemURL says why a URL is not that of one of the shop's item pages.
func (s *Site) checkItemURL(u *url.URL) error {
	if err := s.hosts.check(u); err != nil {
		return err
	}
	item := s.profile.item
	address, _ := s.itemURL(u)
	if item.path != nil && !item.path.MatchString(address.Path) {
		return fmt.Errorf("%s is not the path of an item, which matches %s", address.Path, item.path)
	}
	query, _ := url.QueryUnescape(address.RawQuery) // itemURL has escaped it
	if item.query != nil && !item.query.MatchString(query) && !item.query.MatchString(address.RawQuery) {
		return fmt.Errorf("%q is not the query of an item, which matches %s", query, item.query)
	}
	return nil
}

var (
	// severalWords and oneWord match a title, which must not be mistaken for a relative link.
	severalWords = regexp.MustCompile(`^[^/?\s]*\s`)
	oneWord      = regexp.MustCompile(`^[^/?.]+$`)
)

// parseLink reads a link that a page has.
func parseLink(pageURL, link string) (*url.URL, error) {
	if severalWords.MatchString(link) {
		return nil, fmt.Errorf("%q is not a link", shorten(link))
	}
	base, err := url.Parse(pageURL)
	if err == nil {
		base, err = base.Parse(link)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a link", shorten(publicURL(link)))
	}
	return base, nil
}

// itemURL gives one form to an item's URL, whether a task, the cart or the history wrote it.
func (s *Site) itemURL(u *url.URL) (_ *url.URL, variant string) {
	item, query := s.profile.item, u.Query()
	// Resolving removes dot segments, which the browser would follow even when they are escaped.
	clean := (&url.URL{Scheme: u.Scheme, Host: hostOf(u)}).ResolveReference(&url.URL{Path: cmp.Or(u.Path, "/")})
	if strings.Contains(strings.ToUpper(u.RawPath), "%2F") {
		clean.RawPath = u.RawPath
	}
	if item.path != nil && !item.path.MatchString(clean.Path) {
		for _, other := range []string{clean.Path + "/", strings.TrimSuffix(clean.Path, "/")} {
			if item.path.MatchString(other) {
				clean.Path = other
			}
		}
	}
	kept := url.Values{}
	for _, name := range item.keepParams {
		if query.Has(name) {
			kept[name] = query[name]
		}
	}
	clean.RawQuery = kept.Encode()
	if item.variantParam != "" {
		variant = query.Get(item.variantParam)
	}
	return clean, variant
}
