package main

import (
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue/fx"
)

func readRates(s *settings.Source) fx.Config {
	cfg := fx.Config{
		Source:  readRateSource(s),
		Markup:  readPercent(s, "RAKUTEN_FX_MARKUP_PERCENT", "1.5"),
		Buffer:  readPercent(s, "RAKUTEN_FX_BUFFER_PERCENT", "2"),
		MaxJump: readPercent(s, "RAKUTEN_FX_MAX_JUMP_PERCENT", "20"),
		MaxAge:  s.Seconds("RAKUTEN_FX_MAX_AGE_SECONDS", 72*time.Hour),
		Every:   s.Seconds("RAKUTEN_FX_REFRESH_SECONDS", 5*time.Minute),
	}
	if cfg.Source != nil && cfg.MaxAge <= cfg.Every {
		s.Failf("RAKUTEN_FX_MAX_AGE_SECONDS", "must be more than RAKUTEN_FX_REFRESH_SECONDS")
	}
	return cfg
}

func readRateSource(s *settings.Source) fx.Source {
	const urlName, fixedName = "RAKUTEN_FX_ECB_URL", "RAKUTEN_FX_FIXED_YEN"
	source, url, fixed := s.Choice("RAKUTEN_FX_SOURCE", "off", "off", "ecb", "fixed"), s.String(urlName, ""), fx.Fixed{}
	for _, item := range s.List(fixedName) {
		currency, yen, _ := strings.Cut(strings.ToUpper(item), "=")
		price, ok := plainDecimal(yen)
		if _, twice := fixed[currency]; twice || !ok || price.IsZero() || !regexp.MustCompile(`^[A-Z]{3}$`).MatchString(currency) {
			s.Failf(fixedName, "%q is not a further currency with its price in yen, as in USD=150,KRW=0.11", item)
		}
		fixed[currency] = price
	}
	switch {
	case (source == "fixed") != (len(fixed) > 0):
		s.Failf(fixedName, "goes with RAKUTEN_FX_SOURCE=fixed: set both or neither")
	case source == "fixed":
		return fixed
	case source == "ecb":
		if url != "" {
			s.Check(urlName, httpapi.CheckURL(url, true))
		}
		return fx.ECB{URL: url}
	}
	return nil
}

// readPercent returns a fraction.
func readPercent(s *settings.Source, name, fallback string) *decimal.Decimal {
	text := s.String(name, fallback)
	percent, ok := plainDecimal(strings.TrimSuffix(text, "%"))
	if !ok || percent.GreaterThan(decimal.NewFromInt(100)) {
		s.Failf(name, "%q is not a percentage from 0 to 100, such as 1.5", text)
	}
	return new(percent.Shift(-2))
}

func plainDecimal(text string) (decimal.Decimal, bool) {
	if strings.Trim(text, "0123456789.") != "" {
		return decimal.Zero, false
	}
	number, err := decimal.NewFromString(text)
	return number, err == nil
}
