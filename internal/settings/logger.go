package settings

import (
	"io"
	"log/slog"
)

// Logger returns the logger that RAKUTEN_LOG_LEVEL and RAKUTEN_LOG_FORMAT ask for.
func (s *Source) Logger(w io.Writer) *slog.Logger {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	options := &slog.HandlerOptions{Level: levels[s.Choice("RAKUTEN_LOG_LEVEL", "info", "debug", "info", "warn", "error")]}
	if s.Choice("RAKUTEN_LOG_FORMAT", "text", "text", "json") == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
