package evidence

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

var (
	taskIDPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$`)
	// Windows takes these for devices, whatever follows the first dot.
	devicePattern = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)`)
)

// Folder returns the name of a task's folder. Distinct ids get names that are
// distinct and legal on Linux, macOS and Windows, and at most 162 bytes long.
//
// Most ids are their own folder. In the others a colon becomes "_", and "+" and
// a hexadecimal mask follow, in which bit n is set when character n was a
// capital or a colon: "Order:7" is "Order_7+21". An id that ends in a dot gets
// the mask too, and one that Windows takes for a device gets a leading "_".
func Folder(taskID string) (string, error) {
	if !taskIDPattern.MatchString(taskID) {
		return "", fmt.Errorf("evidence: task id %.140q is not 1 to 128 of A-Z a-z 0-9 . _ : - starting with a letter or digit", taskID)
	}
	var mask big.Int
	for i, c := range []byte(taskID) {
		if c == ':' || 'A' <= c && c <= 'Z' {
			mask.SetBit(&mask, i, 1)
		}
	}
	name := strings.ReplaceAll(taskID, ":", "_")
	if mask.Sign() != 0 || strings.HasSuffix(name, ".") {
		name += "+" + mask.Text(16)
	}
	if devicePattern.MatchString(name) {
		name = "_" + name
	}
	return name, nil
}
