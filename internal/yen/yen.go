// Package yen writes an amount in yen for people.
package yen

import (
	"strconv"
	"strings"
)

// Format writes an amount with its thousands grouped, and no unit: "31,000".
func Format(amount int64) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(amount, 10), "-")
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}
