package httpapi

// keepCut is how much of a route's Cut field is kept as it arrives. It is more than
// any service keeps, even with each character written as an escape.
const keepCut = 64 << 10

// cutBody collects a JSON object, and drops what one text member has beyond keepCut.
// It only follows the nesting: whether the JSON is valid is judged afterwards.
type cutBody struct {
	// key is the member's name, in its quotes.
	key string
	// most bounds kept. Beyond it, over is set and the rest is dropped.
	most int
	kept []byte
	over bool

	depth int
	// textStart is the place in kept of the open text's quote, or 0 outside a text.
	textStart int
	// named is true from the member's key until the next text or comma, and cutting inside that text.
	named, cutting, dropping bool
	// escaped is true after a backslash, and digits counts those that a \u still needs.
	escaped bool
	digits  int
}

func (c *cutBody) Write(data []byte) (int, error) {
	for i := 0; i < len(data) && !c.over; i++ {
		if c.textStart > 0 {
			c.inText(data[i])
		} else {
			c.outsideText(data[i])
		}
		c.over = len(c.kept) > c.most
	}
	return len(data), nil
}

func (c *cutBody) outsideText(b byte) {
	switch b {
	case '"':
		c.textStart, c.cutting = len(c.kept), c.named && c.depth == 1
	case '{', '[':
		c.depth++
	case '}', ']':
		c.depth--
	case ',':
		c.named = false
	}
	c.kept = append(c.kept, b)
}

func (c *cutBody) inText(b byte) {
	switch {
	case c.escaped:
		c.escaped = false
		if b == 'u' {
			c.digits = 4
		}
	case b == '"':
		c.kept = append(c.kept, b)
		c.named = string(c.kept[c.textStart:]) == c.key
		c.textStart, c.dropping, c.digits = 0, false, 0
		return
	case c.digits > 0:
		c.digits--
	default:
		c.escaped = b == '\\'
		c.dropping = c.cutting && len(c.kept)-c.textStart > keepCut
	}
	if !c.dropping {
		c.kept = append(c.kept, b)
	}
}
