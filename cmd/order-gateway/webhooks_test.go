package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

const (
	webhookURL       = "http://127.0.0.1:31111/hooks?a=1,2"
	webhookSecret    = "whsec_YW4gZXhhbXBsZSwgbm90IGEgcmVhbCBzZWNyZXQhISE="
	oldWebhookSecret = "whsec_dGhlIHNlY3JldCB0aGF0IGlzIGJlaW5nIHJldGlyZWQ="
)

func TestWebhookSettingsNameSeveralEndpointsAndTwoSecrets(t *testing.T) {
	s := settings.FromEnviron([]string{
		"RAKUTEN_WEBHOOK_URL=" + webhookURL, "RAKUTEN_WEBHOOK_SECRET=" + webhookSecret + ", " + oldWebhookSecret,
		"RAKUTEN_WEBHOOK_3_URL=" + webhookURL, "RAKUTEN_WEBHOOK_3_SECRET=" + webhookSecret, "RAKUTEN_WEBHOOK_3_EVENTS=Task.Failed,alert.*",
		"RAKUTEN_WEBHOOK_4_URL=", "RAKUTEN_WEBHOOK_4_SECRET=switched off",
	})
	want := []webhook.Endpoint{
		{Name: "default", URL: webhookURL, Secrets: []string{webhookSecret, oldWebhookSecret}},
		{Name: "3", URL: webhookURL, Secrets: []string{webhookSecret}, Types: []orderqueue.EventType{"task.failed", "alert.*"}},
	}
	if got := readWebhooks(s).Endpoints; !reflect.DeepEqual(got, want) || s.Err() != nil || len(s.Warnings()) > 0 {
		t.Errorf("endpoints = %#v, error %v, warnings %v", got, s.Err(), s.Warnings())
	}
}

func TestABadWebhookSettingIsNamedAndNoSecretIsShown(t *testing.T) {
	for _, bad := range []string{
		"RAKUTEN_WEBHOOK_URL=127.0.0.1/hidden", "RAKUTEN_WEBHOOK_SECRET=", "RAKUTEN_WEBHOOK_SECRET=hidden",
		"RAKUTEN_WEBHOOK_EVENTS=task.done", "RAKUTEN_WEBHOOK_2_URL=hidden", "RAKUTEN_WEBHOOK_MAX_BACKOFF_SECONDS=5",
	} {
		s := settings.FromEnviron([]string{"RAKUTEN_WEBHOOK_URL=" + webhookURL, "RAKUTEN_WEBHOOK_SECRET=" + webhookSecret, bad})
		readWebhooks(s)
		setting, _, _ := strings.Cut(bad, "=")
		if err := s.Err(); err == nil || !strings.HasPrefix(err.Error(), setting+": ") || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
