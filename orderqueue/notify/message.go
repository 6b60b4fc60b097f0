package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// message is plain text. Its title has only the project's own words, since it
// becomes a mail's header.
type message struct{ title, body string }

type composer struct {
	Config
	queue Queue
}

// compose describes as many items as fit into room bytes, and counts the rest.
func (c composer) compose(ctx context.Context, items []item, maxBytes int) (message, error) {
	m := message{title: "orderonce: " + items[0].heading()}
	if len(items) > 1 {
		m.title = fmt.Sprintf("orderonce: %d things need a person", len(items))
	}
	var blocks []string
	for maxBytes -= len(m.title) + len(c.summary(items)); len(items) > 0; items = items[1:] {
		block, err := c.describe(ctx, items[0])
		if err != nil {
			return m, err
		}
		maxBytes -= len(block) + len("\n\n")
		if maxBytes < 0 {
			break
		}
		blocks = append(blocks, block)
	}
	if len(items) > 0 {
		blocks = append(blocks, c.summary(items))
	}
	m.body = strings.Join(blocks, "\n\n")
	return m, nil
}

func (c composer) summary(items []item) string {
	counts := make(map[string]int)
	for _, it := range items {
		counts[it.heading()]++
	}
	var kinds []string
	for _, heading := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", heading, counts[heading]))
	}
	return strings.TrimSpace("Not shown here: " + strings.Join(kinds, ", ") + ".\n" + c.ConsoleURL)
}

// describe says what happened, whether an order may exist, what to do, and where.
func (c composer) describe(ctx context.Context, it item) (string, error) {
	heading, page := it.heading(), "alerts"
	happened, said, next := it.alert.Message, "", explain.Advice(it.alert.Kind)
	if it.taskID != "" {
		task, err := c.queue.Get(ctx, it.taskID)
		switch {
		case errors.Is(err, orderqueue.ErrTaskNotFound), errors.Is(err, orderqueue.ErrInvalid): // a worker can name any subject
		case err != nil:
			return "", err
		default:
			s := explain.Task(&task, c.Location)
			heading = fmt.Sprintf("%s at %s: %s. %s.", plainLine(task.ID), plainLine(task.Site), heading, s.Verdict)
			page = "task?id=" + url.QueryEscape(task.ID)
			if s.Next != "" && (it.alert.Kind == "" || explain.OfStuckTask(it.alert.Kind)) {
				happened, said, next = s.Happened, task.Detail, s.Next
			}
			if task.Status == orderqueue.StatusHeld && task.Hold != nil {
				heading, said = fmt.Sprintf("%s at %s: %s.", plainLine(task.ID), plainLine(task.Site), it.heading()), task.Hold.Reason
			}
		}
	}

	lines := []string{heading, plainLine(explain.Text(happened, c.Location))}
	if said != "" {
		lines = append(lines, "It says: "+plainLine(explain.Text(said, c.Location)))
	}
	lines = append(lines, "Next: "+plainLine(next))
	if c.ConsoleURL != "" {
		lines = append(lines, c.ConsoleURL+page)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"), nil
}

// emphasis matches an underscore that Markdown acts on: one that is not inside a word.
var emphasis = regexp.MustCompile(`\b_+|_+\b`)

// plainLine makes one short line of a text that a shop or a caller may have written. What
// a chat or a mail reader would take for a mention, a link or markup becomes its
// full-width form, which no service acts on.
func plainLine(text string) string {
	const longest, toFullWidth = 200, '！' - '!'
	text = strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("<>&@[]*`~|\\#", r):
			return r + toFullWidth
		case !unicode.IsGraphic(r):
			return ' '
		}
		return r
	}, text)
	text = strings.NewReplacer("://", "：//", "www.", "www．").Replace(emphasis.ReplaceAllString(text, "＿"))
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return string(runes)
}
