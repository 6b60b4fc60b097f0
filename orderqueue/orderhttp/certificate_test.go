package orderhttp_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/internal/rig/testcert"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

func TestACertificateIsKeptThroughAHalfDoneRenewalAndThenReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
		if _, err := orderhttp.LoadCertificate(certFile, keyFile, nil); err == nil {
			t.Error("missing files were loaded")
		}
		testcert.Write(t, certFile, keyFile)
		c := must(orderhttp.LoadCertificate(certFile, keyFile, nil))
		old := must(c.Get(nil))
		if err := os.WriteFile(keyFile, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- c.Run(ctx) }()

		time.Sleep(150 * time.Second)
		if must(c.Get(nil)) != old || c.Routines()[0].LastError == "" {
			t.Errorf("with no key: %+v", c.Routines())
		}
		testcert.Write(t, certFile, keyFile)
		time.Sleep(150 * time.Second)
		if must(c.Get(nil)).Leaf.Equal(old.Leaf) {
			t.Errorf("after the renewal: %+v", c.Routines())
		}
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}
