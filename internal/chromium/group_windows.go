package chromium

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps a Ctrl-C, which goes to the whole process group, from ending the
// browser in the middle of an order. The browser still quits when its pipe closes.
func ownGroup(cmd *exec.Cmd) {
	// The attributes may hold the pipe's handles already.
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags |= syscall.CREATE_NEW_PROCESS_GROUP
}
