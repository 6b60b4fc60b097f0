package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// address says where the gateway listens, and with which certificate if any.
type address struct {
	host        string
	port        int
	certificate *orderhttp.Certificate
}

func readAddress(s *settings.Source, log *slog.Logger) address {
	a := address{
		host: strings.Trim(s.String("RAKUTEN_GATEWAY_HOST", "127.0.0.1"), "[]"),
		port: s.Int("RAKUTEN_GATEWAY_PORT", 31109, 0, 65535),
	}
	certFile, keyFile := s.String("RAKUTEN_GATEWAY_TLS_CERT", ""), s.String("RAKUTEN_GATEWAY_TLS_KEY", "")
	switch {
	case certFile == "" && keyFile == "":
	case certFile == "":
		s.Failf("RAKUTEN_GATEWAY_TLS_CERT", "is required with RAKUTEN_GATEWAY_TLS_KEY")
	case keyFile == "":
		s.Failf("RAKUTEN_GATEWAY_TLS_KEY", "is required with RAKUTEN_GATEWAY_TLS_CERT")
	default:
		var err error
		a.certificate, err = orderhttp.LoadCertificate(certFile, keyFile, log)
		s.Check("RAKUTEN_GATEWAY_TLS_CERT, RAKUTEN_GATEWAY_TLS_KEY", err)
	}
	return a
}

// listen returns the listener and its URL.
func (a address) listen(log *slog.Logger) (net.Listener, string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(a.host, strconv.Itoa(a.port)))
	if err != nil {
		return nil, "", fmt.Errorf("RAKUTEN_GATEWAY_HOST, RAKUTEN_GATEWAY_PORT: %w", err)
	}
	if a.certificate != nil {
		return tls.NewListener(listener, &tls.Config{GetCertificate: a.certificate.Get}), "https://" + listener.Addr().String(), nil
	}
	if !httpapi.Loopback(a.host) {
		log.Warn("serving plain HTTP beyond this machine: set RAKUTEN_GATEWAY_TLS_CERT, or put a TLS proxy in front")
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// consoleURL is the console's address, if no proxy stands in front of the gateway.
func (a address) consoleURL() string {
	scheme, host := "http://", a.host
	if a.certificate != nil {
		scheme = "https://"
	}
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		host = name
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(a.port)) + "/console/"
}
