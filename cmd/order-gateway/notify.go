package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue/notify"
)

const notifySetting = "RAKUTEN_NOTIFY_URL"

func readNotify(s *settings.Source, zone *time.Location, served address) notify.Config {
	cfg := notify.Config{
		URLs:       strings.Fields(s.String(notifySetting, "")), // not by commas, which separate a mail's recipients
		ConsoleURL: s.String("RAKUTEN_CONSOLE_URL", ""),
		Gather:     s.Seconds("RAKUTEN_NOTIFY_GATHER_SECONDS", 10*time.Second),
		Location:   zone,
	}
	if err := cfg.Validate(); err != nil && len(cfg.URLs) > 0 {
		field, cause, _ := strings.Cut(err.Error(), ": ")
		s.Failf(map[string]string{"URLs": notifySetting, "ConsoleURL": "RAKUTEN_CONSOLE_URL"}[field], "%s", cause)
	}
	cfg.ConsoleURL = cmp.Or(cfg.ConsoleURL, served.consoleURL())
	return cfg
}

type testNotifyCommand struct{}

func (testNotifyCommand) Run(in *invocation) error {
	cfg := readNotify(in.source, in.zone, readAddress(in.source, in.log))
	if len(cfg.URLs) == 0 {
		in.source.Failf(notifySetting, "is required: it names the chat or mail service; see docs/deployment.md")
	}
	if err := in.checkSettings(); err != nil {
		return err
	}
	if err := notify.SendTest(in.ctx, cfg); err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, "Sent a test message. Check that it has arrived, and that its link opens the console: %s\n", cfg.ConsoleURL)
	return nil
}
