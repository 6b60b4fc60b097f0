// Package redact keeps tokens out of addresses and messages that others will read.
package redact

import (
	"net/url"
	"regexp"
	"strings"
)

const redacted = "REDACTED"

var (
	// No list of secret names is complete, so a query keeps only the values
	// that are known to be harmless.
	plainParameter = regexp.MustCompile(`(?i)^((main_)?page|p|act|action|controller|step|units|quantity|qty|route|(order|shop|item|product|variant)s?[_-]?(id|no|number))$`)
	parameterName  = regexp.MustCompile(`^[A-Za-z_][\w.\[\]-]{0,31}$`)

	// opaqueRun matches what no word or order number looks like: a JSON web
	// token, a UUID, or a long unbroken run.
	opaqueRun = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[A-Za-z0-9]{24,}`)

	urlInText    = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://[^\s"'<>]+|\B/[^\s"'<>?]*\?[^\s"'<>]+`)
	secretHeader = regexp.MustCompile(`(?i)(cookies?|authorization)(\\?"?\s*[:=]\s*)[^\r\n]*`)
	bearer       = regexp.MustCompile(`(?i)\b(bearer)(\s+)\S+`)
	secretField  = regexp.MustCompile(`(?i)(token|secret|passw(?:or)?d|session[\w-]*|sess_?id|\bsid|csrf|xsrf|api[_-]?key|signature)(\\?"?\s*=\s*|\\?"\s*:\s*|:\s*)(\\?"[^"]*"|[^\s&;,]+)`)
)

// URL keeps what tells a person which page this was, and drops what could
// let someone else open it.
func URL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return redacted
	}
	if u.Opaque != "" {
		if u.Scheme == "about" {
			return "about:" + u.Opaque
		}
		return u.Scheme + ":" + redacted
	}
	segments := strings.Split(u.Path, "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";") // ;jsessionid=
		segments[i] = opaqueRun.ReplaceAllString(segment, redacted)
	}
	clean := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Join(segments, "/"), RawQuery: redactQuery(u.RawQuery)}
	return clean.String()
}

func redactQuery(query string) string {
	pairs := strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' })
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case strings.Trim(value, "=") == "" || !parameterName.MatchString(name):
			pairs[i] = redacted // a bare token, perhaps with base64's padding
		case !plainParameter.MatchString(name) || opaqueRun.MatchString(value):
			pairs[i] = name + "=" + redacted
		}
	}
	return strings.Join(pairs, "&")
}

// Links cleans the addresses in a text, and leaves the rest.
func Links(text string) string { return urlInText.ReplaceAllStringFunc(text, URL) }

// Text cleans a note, which often quotes an error with a URL or a header.
func Text(text string) string {
	text = Links(text)
	for _, pattern := range []*regexp.Regexp{secretHeader, bearer, secretField} {
		text = pattern.ReplaceAllString(text, "${1}${2}"+redacted)
	}
	return opaqueRun.ReplaceAllString(text, redacted)
}
