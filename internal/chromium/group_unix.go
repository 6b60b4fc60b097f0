//go:build unix && !linux

package chromium

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps a Ctrl-C, which goes to the whole process group, from ending the
// browser in the middle of an order. The browser still quits when its pipe closes.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}
