package rakuten

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

const itemHost = "item.rakuten.co.jp"

// ItemRef names one item, and perhaps one of its variants.
type ItemRef struct {
	// Shop and Code are the two parts of the item page's path.
	Shop, Code string
	VariantID  string
}

// URL returns the item page's address, with no variant and no tracking.
func (r ItemRef) URL() string {
	return "https://" + itemHost + "/" + r.Shop + "/" + r.Code + "/"
}

var (
	// A link ends at the first character that a URL cannot hold, since Japanese
	// text puts no space after one.
	linkInText = regexp.MustCompile(`(?i)(?:https?://|(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?/)[!#-;=?-\[\]_a-z~]*`)
	pathPart   = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]*$`)

	errOtherCheckout = errors.New("has a checkout of its own, which is not supported")
)

// ParseItemURL finds the item in text as people paste it: an item page's URL
// with or without scheme and tracking, an affiliate link to one, or an app's
// share text that holds exactly one. It makes no request, so it refuses short
// links. Its errors wrap [trading.ErrInvalidIntent].
func ParseItemURL(text string) (ItemRef, error) {
	var items []ItemRef
	var refusal error
	for _, link := range linkInText.FindAllString(text, -1) {
		ref, err := parseLink(strings.TrimRight(link, ".,;:!')]"))
		switch {
		case err != nil && refusal == nil:
			refusal = err
		case err == nil && !slices.Contains(items, ref):
			items = append(items, ref)
		}
	}
	switch {
	case len(items) == 1:
		return items[0], nil
	case len(items) > 1:
		refusal = fmt.Errorf("it names %d items or variants, and must name one", len(items))
	case refusal == nil:
		refusal = fmt.Errorf("%q holds no URL like https://%s/{shop}/{code}/", shorten(text), itemHost)
	}
	return ItemRef{}, fmt.Errorf("%w: item_url: %w", trading.ErrInvalidIntent, refusal)
}

func parseLink(link string) (ItemRef, error) {
	if lower := strings.ToLower(link); !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://") {
		link = "https://" + link
	}
	u, err := url.Parse(link)
	if err != nil || u.User != nil || u.Port() != "" {
		return ItemRef{}, fmt.Errorf("%q is not a plain web address", shorten(link))
	}
	host := strings.ToLower(u.Hostname())
	if key := targetParameter(host); key != "" {
		// The target is shorter than its wrapper, so this ends.
		if target := u.Query().Get(key); target != "" {
			return parseLink(target)
		}
		return ItemRef{}, fmt.Errorf("the link through %s does not name its target; open it and give the item page's URL", host)
	}
	switch {
	case host == itemHost:
		return parseItemPage(u)
	case host == "a.r10.to", host == "m.rakuten.co.jp":
		return ItemRef{}, fmt.Errorf("a link to %s does not name the item; open it and give the item page's URL", host)
	case host == "books.rakuten.co.jp":
		return ItemRef{}, fmt.Errorf("the Rakuten Books store %w", errOtherCheckout)
	case host == "fril.jp", strings.HasSuffix(host, ".fril.jp"), host == "rakuma.rakuten.co.jp":
		return ItemRef{}, fmt.Errorf("the Rakuma market %w", errOtherCheckout)
	}
	return ItemRef{}, fmt.Errorf("the host is %q, and items are at %s", shorten(host), itemHost)
}

// targetParameter names the parameter in which a redirecting host carries its target.
func targetParameter(host string) string {
	switch host {
	case "hb.afl.rakuten.co.jp":
		return "pc"
	case "af.moshimo.com":
		return "url"
	case "rd.rakuten.co.jp":
		return "R2"
	}
	return ""
}

func parseItemPage(u *url.URL) (ItemRef, error) {
	parts := strings.Split(strings.Trim(u.EscapedPath(), "/"), "/")
	switch {
	case strings.EqualFold(parts[0], "book"):
		return ItemRef{}, fmt.Errorf("the Rakuten Books store %w", errOtherCheckout)
	case len(parts) >= 2 && parts[1] == "c":
		return ItemRef{}, fmt.Errorf("%q is a category, not an item", shorten(u.Path))
	case len(parts) != 2 || !pathPart.MatchString(parts[0]) || !pathPart.MatchString(parts[1]):
		return ItemRef{}, fmt.Errorf("the path %q is not /{shop}/{code}/", shorten(u.Path))
	}
	variant, err := variantOf(u.RawQuery)
	return ItemRef{Shop: parts[0], Code: parts[1], VariantID: variant}, err
}

// variantOf does not use url.Values, which drops a pair that it cannot decode: a
// damaged variantId must not count as missing, while damaged tracking is harmless.
func variantOf(query string) (string, error) {
	var variant string
	// A link copied out of HTML still has its ampersands escaped.
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "&amp;", "&"), "&") {
		key, escaped, _ := strings.Cut(pair, "=")
		if key != "variantId" || escaped == "" {
			continue
		}
		value, err := url.QueryUnescape(escaped)
		if err != nil {
			return "", fmt.Errorf("variantId: %w", err)
		}
		if variant != "" && variant != value {
			return "", fmt.Errorf("variantId is both %q and %q", shorten(variant), shorten(value))
		}
		variant = value
	}
	return variant, nil
}

func normalizeItem(item trading.BasketItem) (trading.BasketItem, ItemRef, error) {
	ref, err := ParseItemURL(item.ItemURL)
	if err != nil {
		return item, ref, err
	}
	if ref.VariantID != "" && item.VariantID != "" && item.VariantID != ref.VariantID {
		return item, ref, invalid("variant_id is %q, but item_url names the variant %q", shorten(item.VariantID), shorten(ref.VariantID))
	}
	item.ItemURL, item.VariantID = ref.URL(), cmp.Or(ref.VariantID, item.VariantID)
	return item, ref, nil
}
