package rakuten

import (
	"regexp"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
	"golang.org/x/text/unicode/norm"

	"github.com/orderonce/orderonce/orderqueue"
)

// Only the two labels are known, and not their markup. A value is the text that
// follows its label, up to the end of its element.
var (
	carrierText  = regexp.MustCompile(`配送業者[\s:]*([^\n]*?) *(?:伝票番号|\n)`)
	trackingText = regexp.MustCompile(`伝票番号[\s:]*([A-Za-z]*[0-9][0-9A-Za-z]*(?:[- ][0-9A-Za-z]+)*) *(?:配送業者|\n)`)
)

// shipments lists the parcels that show a carrier or a tracking number.
func shipments(parcels *goquery.Selection) []orderqueue.Shipment {
	var found []orderqueue.Shipment
	for _, parcel := range parcels.Nodes {
		var lines strings.Builder
		writeLines(&lines, parcel)
		text := norm.NFKC.String(lines.String())
		var carrier string
		if match := carrierText.FindStringSubmatch(text); match != nil {
			carrier = match[1]
		}
		numbers := trackingText.FindAllStringSubmatch(text, -1)
		for _, match := range numbers {
			found = append(found, orderqueue.Shipment{Carrier: carrier, TrackingNumber: match[1]})
		}
		if numbers == nil && carrier != "" {
			found = append(found, orderqueue.Shipment{Carrier: carrier})
		}
	}
	return found
}

// writeLines writes a node's text with a line break at both ends of each element.
// A comment breaks nothing, as the site puts them in the middle of a text.
func writeLines(lines *strings.Builder, node *html.Node) {
	if node.Type == html.TextNode {
		lines.WriteString(node.Data)
	}
	if node.Type != html.ElementNode {
		return
	}
	lines.WriteString("\n")
	for child := range node.ChildNodes() {
		writeLines(lines, child)
	}
	lines.WriteString("\n")
}
