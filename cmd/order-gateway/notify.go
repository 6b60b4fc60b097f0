package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/notify"
)

const notifySetting = "RAKUTEN_NOTIFY_URL"

// notifyPart tells people of alerts, if a service is set.
func notifyPart(s *settings.Source) part {
	cfg := readNotify(s)
	if len(cfg.URLs) == 0 {
		return part{}
	}
	return part{attach: func(ctx context.Context, g *gateway) error {
		cfg.Location, cfg.Logger = g.config.zone, g.log
		if cfg.ConsoleURL == "" {
			cfg.ConsoleURL = g.address.consoleURL()
		}
		if shared, ok := g.store.(orderqueue.Shared); ok {
			cfg.Now = shared.Now
		}
		notifier, err := notify.New(ctx, g.queue, g.store.DB(), cfg)
		if err != nil {
			return err
		}
		g.run(notifier.Run)
		g.watch(notifier.Routines)
		return nil
	}}
}

func readNotify(s *settings.Source) notify.Config {
	cfg := notify.Config{
		URLs:       strings.Fields(s.String(notifySetting, "")), // not by commas, which part a mail's recipients
		ConsoleURL: s.String("RAKUTEN_CONSOLE_URL", ""),
		Gather:     s.Seconds("RAKUTEN_NOTIFY_GATHER_SECONDS", 10*time.Second),
	}
	if err := cfg.Validate(); err != nil && len(cfg.URLs) > 0 {
		field, cause, _ := strings.Cut(err.Error(), ": ")
		s.Failf(map[string]string{"URLs": notifySetting, "ConsoleURL": "RAKUTEN_CONSOLE_URL"}[field], "%s", cause)
	}
	return cfg
}

type testNotifyCommand struct{}

func (testNotifyCommand) Run(in *invocation) error {
	cfg, address := readNotify(in.source), readAddress(in.source)
	if len(cfg.URLs) == 0 {
		in.source.Failf(notifySetting, "is required: it names the chat or mail service; see docs/deployment.md")
	}
	if err := in.checkSettings(); err != nil {
		return err
	}
	if cfg.ConsoleURL == "" {
		cfg.ConsoleURL = address.consoleURL()
	}
	if err := notify.SendTest(in.ctx, cfg); err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, "Sent a test message. Check that it has arrived, and that its link opens the console: %s\n", cfg.ConsoleURL)
	return nil
}
