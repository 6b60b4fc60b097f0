package webhook

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	secretPrefix   = "whsec_"
	minSecretBytes = 24
)

// Endpoint is one receiver.
type Endpoint struct {
	// Name identifies the endpoint's position in the log and its deliveries, so its URL
	// and secrets can change without losing events. The default is "default".
	Name string
	// URL gets a POST for each event. Required. Only its host is ever shown, as
	// the rest may hold a token. A user and password in it go as basic authentication.
	URL string
	// Secrets each sign every request: "whsec_" and 24 or more random bytes in
	// base64. One is required. Give the new and the old one during a rotation.
	Secrets []string
	// Types selects the events to send: a type, or a family such as "alert.*".
	// The default is all.
	Types []orderqueue.EventType
	// FromStart sends an endpoint with a new Name the whole log. By default it
	// gets the events from the moment that [New] first saw it.
	FromStart bool
}

// String returns the name, and hides the URL and the secrets from a log.
func (e Endpoint) String() string { return cmp.Or(e.Name, "default") }

// LogValue hides the URL and the secrets from a log.
func (e Endpoint) LogValue() slog.Value { return slog.StringValue(e.String()) }

// Validate returns the error that [New] would. It starts with the field's name
// and a colon, and shows no secret.
func (e Endpoint) Validate() error {
	_, err := e.target()
	return err
}

// target is an endpoint that is ready for use.
type target struct {
	name      string
	url       *url.URL
	signers   []*standardwebhooks.Webhook
	types     []orderqueue.EventType
	fromStart bool
	// wake tells the endpoint's sender that a delivery has become due.
	wake wait.Signal
}

func (e Endpoint) target() (*target, error) {
	t := &target{name: e.String(), types: slices.Clone(e.Types), fromStart: e.FromStart, wake: wait.NewSignal()}
	if err := ids.Check("Name", t.name); err != nil {
		return nil, err
	}
	var err error
	t.url, err = url.Parse(e.URL)
	if err != nil || t.url.Hostname() == "" || t.url.Scheme != "http" && t.url.Scheme != "https" {
		return nil, errors.New("URL: must be an address such as https://shop.example.com/hooks/orders")
	}
	if len(e.Secrets) == 0 {
		return nil, errors.New("Secrets: a secret is required, as every delivery is signed") //nolint:staticcheck // it starts with the field's name
	}
	for _, secret := range e.Secrets {
		signer, err := newSigner(secret)
		if err != nil {
			return nil, fmt.Errorf("Secrets: %w", err) //nolint:staticcheck // it starts with the field's name
		}
		t.signers = append(t.signers, signer)
	}
	for _, pattern := range e.Types {
		if !slices.ContainsFunc(orderqueue.EventTypes(), func(known orderqueue.EventType) bool { return selects(pattern, known) }) {
			return nil, fmt.Errorf("Types: %q selects none of %v", pattern, orderqueue.EventTypes()) //nolint:staticcheck // it starts with the field's name
		}
	}
	return t, nil
}

func newSigner(secret string) (*standardwebhooks.Webhook, error) {
	encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case !prefixed || err != nil:
		return nil, errors.New("a secret must be whsec_ and then base64, such as the output of: openssl rand -base64 32")
	case len(key) < minSecretBytes:
		return nil, fmt.Errorf("a secret must hold %d bytes or more, and this one holds %d", minSecretBytes, len(key))
	}
	return standardwebhooks.NewWebhookRaw(key)
}

func (t *target) wants(eventType orderqueue.EventType) bool {
	return len(t.types) == 0 || slices.ContainsFunc(t.types, func(pattern orderqueue.EventType) bool { return selects(pattern, eventType) })
}

func selects(pattern, eventType orderqueue.EventType) bool {
	family, wild := strings.CutSuffix(string(pattern), "*")
	return pattern == eventType || wild && strings.HasPrefix(string(eventType), family)
}
