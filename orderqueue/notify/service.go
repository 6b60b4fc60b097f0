package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/router"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"
)

// service is one chat or mail service. It is the only part that sees the URL.
type service struct {
	// name is safe to log: the URL's place in the list, and its scheme.
	name    string
	scheme  string
	url     *url.URL
	secrets *regexp.Regexp
	timeout time.Duration
}

func newService(place int, raw string, timeout time.Duration) (*service, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return nil, errors.New("is not a URL such as slack://hook:TOKEN@webhook; in a password, write #, /, ? and % as %23, %2F, %3F and %25")
	}
	scheme, _, _ := strings.Cut(u.Scheme, "+")
	known := slices.Sorted(slices.Values(new(router.ServiceRouter).ListServices()))
	if !slices.Contains(known, scheme) {
		return nil, fmt.Errorf("must start with the name of a service, such as generic+https:// for a plain address. The names are %s", strings.Join(known, ", "))
	}
	s := &service{name: fmt.Sprintf("%d-%s", place, scheme), scheme: scheme, url: u, secrets: secretsOf(u), timeout: timeout}
	if scheme == "matrix" { // it signs in when it is opened, and a server that is down must not stop a start
		return s, nil
	}
	return s, s.callRedacted(func() error { _, err := s.open(); return err })
}

// open does what shoutrrr's router does, which drops the cause of a refusal.
func (s *service) open() (types.Service, error) {
	opened, err := new(router.ServiceRouter).NewService(s.scheme)
	if err != nil {
		return nil, err
	}
	u := new(*s.url)
	if custom, ok := opened.(types.CustomURLService); ok && u.Scheme != s.scheme {
		u, err = custom.GetConfigURLFromCustom(u)
		if err != nil {
			return nil, err
		}
	}
	return opened, opened.Initialize(u, nil)
}

// maxBytes is how many bytes of a message the service is sure to show as one.
func (s *service) maxBytes() int {
	switch s.scheme {
	case "pushover":
		return 1000
	case "smtp", "generic":
		return 8000
	}
	return 1900
}

// send gives up after the timeout. shoutrrr cannot be interrupted, so its
// goroutine then lives on until the connection ends.
func (s *service) send(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within %s", s.timeout))
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- s.callRedacted(func() error { return s.deliver(m) }) }()
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("service %s: %w", s.name, err)
	}
	return nil
}

func (s *service) deliver(m message) error {
	opened, err := s.open()
	if err != nil {
		return err
	}
	// Some services refuse a title, so it is the first line. A mail needs a subject too.
	params := types.Params{}
	if query := s.url.Query(); s.scheme == "smtp" && !query.Has("subject") && !query.Has("title") {
		params.SetTitle(m.title)
	}
	return opened.Send(m.title+"\n\n"+m.body, &params)
}

// callRedacted calls into shoutrrr, whose errors quote the URL in whole or in part,
// and which panics at some URLs that lack a part.
func (s *service) callRedacted(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the URL does not have the form that this service needs: %v", p)
		}
		if err != nil {
			err = errors.New(s.secrets.ReplaceAllString(err.Error(), "***")) // a new error, so that none can be unwrapped
		}
	}()
	return call()
}

// secretsOf matches any address, and each piece of u. Services keep their tokens in
// the user, the host, the path or the query, so none of those is safe to show.
func secretsOf(u *url.URL) *regexp.Regexp {
	const shortest = 4 // of a piece that can be told from the words around it
	password, _ := u.User.Password()
	values := slices.Concat([]string{u.User.Username(), password, u.Hostname(), u.Fragment}, strings.Split(u.Path, "/"))
	for _, list := range u.Query() {
		values = append(values, list...)
	}
	pieces := []string{password}
	for _, value := range values {
		parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("-_:.,@/ ", r) })
		for _, piece := range append(parts, value, url.QueryEscape(value), url.PathEscape(value)) {
			if len(piece) >= shortest {
				pieces = append(pieces, piece)
			}
		}
	}
	slices.SortFunc(pieces, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	patterns := []string{`[a-z+]+://[^\s"]+`}
	for _, piece := range pieces {
		if piece != "" {
			patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(piece, "\uFFFD")))
		}
	}
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}
