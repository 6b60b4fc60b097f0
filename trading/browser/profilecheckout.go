package browser

import (
	"regexp"
	"slices"
	"strings"
)

// route is the way to a page: an address, and the steps from there.
type route struct {
	url   string
	steps []step
}

type step struct {
	target *locator
	// chooses says that value is chosen in the target, or typed into it. Otherwise the target is clicked.
	chooses  bool
	value    string
	optional bool
	when     marks
	// ifGiven and unlessGiven name a checkout value on which the step depends.
	ifGiven, unlessGiven string
}

type checkoutPages struct {
	route
	// reset makes the shop forget an earlier checkout. Its url may be empty.
	reset route
	total *field
	lines *lineList
	// expected holds the address and the payment method, unless they are unchecked.
	expected []expectation
	values   []checkoutValue
}

type expectation struct {
	field    *field
	contains string
}

// checkoutValue is something that a task may give for its checkout.
type checkoutValue struct {
	name, byDefault string
	required        bool
	// shown is where the confirmation page has it, or nil if that is unchecked.
	shown *field
	// exact means that shown holds the value and nothing else.
	exact bool
	// standsAlone means that some step gives the value with no other text around it.
	standsAlone bool
	rejected    marks
	at          profileKey
}

// referenceName is the placeholder for the task's reference.
const referenceName = "reference"

var (
	valueName   = regexp.MustCompile(`^[\pL_][\pL\d_.-]*$`)
	placeholder = regexp.MustCompile(`\{[\pL_][\pL\d_.-]*\}`)
)

func (p *Profile) readRoute(s *section, urlKey string, n need) route {
	return route{p.readURL(s, urlKey, n), s.steps("steps")}
}

func (s *section) steps(key string) []step {
	var steps []step
	for _, entry := range s.list(key, optional) {
		steps = append(steps, readStep(entry.section()))
	}
	return steps
}

func readStep(s *section) step {
	st := step{optional: s.flag("optional"), when: s.marks("when", optional), chooses: s.oneOf("click", "choose") == "choose"}
	if st.chooses {
		st.target, st.value = s.locator("choose", required), s.text("value", required)
	} else {
		st.target = s.locator("click", optional)
	}
	return st
}

func (p *Profile) readCheckout(s *section) {
	c := &p.checkout
	c.url = p.readURL(s, "url", optional)
	if c.url == "" {
		c.route = route{p.cart.url, slices.Clone(p.cart.steps)}
	}
	c.reset = p.readRoute(s.section("reset", optional), "url", required)
	c.total = s.amountField("total", required, inMarkup)
	c.lines = s.nested("lines", optional, inMarkup).lineList()
	values := s.section("values", optional)
	for _, name := range values.keys() {
		c.values = append(c.values, readCheckoutValue(name, values.get(name, required)))
	}

	uses := valueUses{declared: values.keys(), used: map[string]bool{}, alone: map[string]bool{}}
	for _, entry := range s.list("steps", optional) {
		keys := entry.section()
		st := readStep(keys)
		st.ifGiven, st.unlessGiven = uses.condition(keys, "if"), uses.condition(keys, "unless")
		uses.noteStep(entry, st)
		c.steps = append(c.steps, st)
	}
	for _, key := range []string{"address", "payment_method"} {
		if v := s.get(key, required); !v.isUnchecked() {
			keys := v.section()
			e := expectation{keys.asField(inMarkup), normalizeText(keys.text("expect", required))}
			uses.note(keys.at("expect"), e.contains)
			c.expected = append(c.expected, e)
		}
	}
	for i, v := range c.values {
		c.values[i].standsAlone = uses.alone[v.name]
		if !uses.used[v.name] {
			values.at(v.name).fail("goes nowhere; write {%s} in a step", v.name)
		}
	}
}

func (v value) isUnchecked() bool { return v.isText() && v.node.Value == "unchecked" }

func readCheckoutValue(name string, v value) checkoutValue {
	if !valueName.MatchString(name) || name == referenceName {
		v.fail("name a value with letters, digits and _, and not %q", referenceName)
	}
	s := v.section()
	declared := checkoutValue{
		name: name, byDefault: readDefault(s), required: s.flag("required"),
		exact: s.flag("exact"), rejected: s.marks("rejected", optional), at: v.profileKey,
	}
	if declared.required && declared.byDefault != "" {
		s.at("required").fail("a value with a default is never missing")
	}
	if shown := s.get("shown", required); !shown.isUnchecked() {
		declared.shown, _ = shown.field(inMarkup)
	}
	return declared
}

// readDefault accepts "" and treats it as no default.
func readDefault(s *section) string {
	if i := slices.Index(s.keys(), "default"); i >= 0 {
		if node := s.node.Content[2*i+1]; node.Tag == "!!str" && node.Value == "" {
			s.asked = append(s.asked, "default")
			return ""
		}
	}
	return s.text("default", optional)
}

// valueUses checks the placeholders of a checkout against its values.
type valueUses struct {
	declared    []string
	used, alone map[string]bool
}

func (u valueUses) condition(s *section, key string) string {
	name := s.text(key, optional)
	if name != "" && !slices.Contains(u.declared, name) {
		s.at(key).fail("%q is not among checkout.values", name)
	}
	return name
}

func (u valueUses) noteStep(at value, st step) {
	u.note(at, st.value)
	if l := st.target; l != nil && len(u.declared) > 0 && l.CSS+l.Role+l.ClassPrefix == "" && l.Within == nil &&
		slices.ContainsFunc(l.texts(), func(text *string) bool { return placeholder.MatchString(*text) }) {
		at.fail("a task could name anything on the page here; add css, role or within")
	}
	u.alone[strings.Trim(st.value, "{}")] = true
	for l := st.target; l != nil; l = l.Within {
		u.alone[strings.Trim(l.Text+l.Name, "{}")] = true
		for _, text := range l.texts() {
			u.note(at, *text)
		}
		if len(u.declared) > 0 && placeholder.MatchString(l.CSS) {
			at.fail("a checkout value cannot stand in a selector; use text or contains")
		}
	}
}

// note records the placeholders in a text. In a profile that declares no values,
// braces are plain text and never a mistake.
func (u valueUses) note(at value, text string) {
	for _, found := range placeholder.FindAllString(text, -1) {
		name := found[1 : len(found)-1]
		u.used[name] = true
		if len(u.declared) > 0 && name != referenceName && !slices.Contains(u.declared, name) {
			at.fail("%s is not among checkout.values", found)
		}
	}
}

// texts are the parts of a locator that are compared with the page's text, and never run.
func (l *locator) texts() []*string {
	return []*string{&l.Text, &l.Contains, &l.Label, &l.AriaLabel, &l.Name}
}
