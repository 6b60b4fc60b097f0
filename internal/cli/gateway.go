package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/settings"
)

// ReadGateway reads how a client reaches the gateway. The token is the setting
// roleToken, or else the API token. A missing URL or token is left empty, since
// not every subcommand needs them.
func ReadGateway(s *settings.Source, defaultURL, roleToken string) httpapi.ClientConfig {
	const urlName, apiToken = "RAKUTEN_ORDER_GATEWAY_URL", "RAKUTEN_API_TOKEN"
	gateway := httpapi.ClientConfig{
		URL:            s.String(urlName, defaultURL),
		AllowPlainHTTP: s.Bool("RAKUTEN_ALLOW_PLAIN_HTTP", false),
		Transport:      trust(s, "RAKUTEN_GATEWAY_CA_FILE"),
	}
	if gateway.URL != "" {
		err := httpapi.CheckURL(gateway.URL, gateway.AllowPlainHTTP)
		if errors.Is(err, httpapi.ErrPlainHTTP) {
			err = fmt.Errorf("%w; use https, or set RAKUTEN_ALLOW_PLAIN_HTTP=true on a private network", err)
		}
		s.Check(urlName, err)
	}
	for _, name := range []string{roleToken, apiToken} {
		if token := s.String(name, ""); token != "" && gateway.Token == "" {
			gateway.Token = token
			s.Check(name, httpapi.CheckToken(token))
		}
	}
	return gateway
}

// trust returns a transport that trusts the certificates in the file that a
// setting names, or nil if it names none.
func trust(s *settings.Source, setting string) http.RoundTripper {
	path := s.String(setting, "")
	if path == "" {
		return nil
	}
	pem, err := os.ReadFile(path)
	s.Check(setting, err)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		s.Failf(setting, "%s holds no PEM certificate", path)
	}
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}
}
