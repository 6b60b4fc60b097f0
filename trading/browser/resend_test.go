package browser

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/security"

	"github.com/orderonce/orderonce/trading"
)

type connectionKey struct{}

func TestAnOrderIsNotResentOnAConnectionThatAnImageHasUsed(t *testing.T) {
	t.Parallel()
	for name, http2 := range map[string]bool{"HTTP2 shares the connection": true, "HTTP1 frees it during a slow handshake": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := &stageRig{handlers: map[string]http.HandlerFunc{}, requests: map[string]int{}}
			plain := rig.serve("")
			plain.Close()
			var pressing atomic.Bool
			imageEnds := make(chan struct{})
			endImage := sync.OnceFunc(func() { close(imageEnds) })
			rig.shop = httptest.NewUnstartedServer(plain.Config.Handler)
			rig.shop.EnableHTTP2 = http2
			rig.shop.Config.ErrorLog = log.New(io.Discard, "", 0)
			rig.shop.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
				return context.WithValue(ctx, connectionKey{}, c)
			}
			rig.shop.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
				if pressing.Load() {
					endImage()
					time.Sleep(500 * time.Millisecond)
				}
				return nil, nil //nolint:nilnil // keeps the server's own config
			}}
			rig.shop.StartTLS()
			rig.stand(t)
			defer endImage()
			rig.handle("GET /image", func(http.ResponseWriter, *http.Request) { <-imageEnds })
			rig.handle("POST /order", func(_ http.ResponseWriter, r *http.Request) {
				connection := r.Context().Value(connectionKey{}).(*tls.Conn).NetConn().(*net.TCPConn)
				_ = connection.SetLinger(0) // so that closing resets it
				connection.Close()
			})
			must(t, rig.site.read(t.Context(), func(ctx context.Context, window *tab) error {
				_, err := callBrowser(ctx, window.process, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
				return err
			}))

			c := rig.confirmed(t, confirmation(totalRow, orderForm, `<img src="/image">`))
			eventually(t, "the image is asked for", func() bool { return rig.count("GET /image") > 0 })
			_, err := c.Submit(t.Context(), trading.Press{TotalYen: 4510, Allowed: func() error {
				pressing.Store(true)
				return nil
			}})
			wantDoubt(t, err)
			rig.wantOrders(t, 1)
		})
	}
}
