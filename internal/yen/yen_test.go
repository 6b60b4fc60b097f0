package yen_test

import (
	"testing"

	"github.com/orderonce/orderonce/internal/yen"
)

func TestFormatSeparatesThousands(t *testing.T) {
	for number, want := range map[int64]string{0: "0", 999: "999", 1000: "1,000", -123456: "-123,456", 1234567: "1,234,567"} {
		if got := yen.Format(number); got != want {
			t.Errorf("Format(%d) = %q, want %q", number, got, want)
		}
	}
}
