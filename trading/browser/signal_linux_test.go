package browser

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/chromium/chromiumtest"
	"github.com/orderonce/orderonce/trading"
)

const shopVariable, dataDirVariable = "ORDERONCE_TEST_SHOP", "ORDERONCE_TEST_DATA_DIR"

func TestTheBrowserOutlivesACtrlCButNotItsWorker(t *testing.T) {
	t.Parallel()
	chromiumtest.Path(t)
	if shop := os.Getenv(shopVariable); shop != "" {
		buyAsWorker(t, shop)
		return
	}
	rig := &stageRig{handlers: map[string]http.HandlerFunc{}, requests: map[string]int{}}
	rig.shop = rig.serve("")
	defer rig.shop.Close()
	rig.page("GET /item", `<h1>お茶</h1>`)
	rig.page("GET /confirm", confirmation(totalRow, orderForm, ""))

	worker := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), shopVariable+"="+rig.shop.URL, dataDirVariable+"="+scratchDir(t))
	worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := worker.StdoutPipe()
	must(t, err)
	must(t, worker.Start())
	defer func() { _, _ = worker.Process.Kill(), worker.Wait() }()
	group := worker.Process.Pid
	rig.handle("POST /order", func(w http.ResponseWriter, _ *http.Request) {
		_ = syscall.Kill(-group, syscall.SIGINT)
		time.Sleep(time.Second)
		_, _ = io.WriteString(w, thanks)
	})

	line, _ := bufio.NewReader(output).ReadString('\n')
	var browser int
	if _, err := fmt.Sscanf(line, "order 123-456 after an interrupt, browser %d", &browser); err != nil {
		t.Fatalf("the worker says %q", line)
	}
	rig.wantOrders(t, 1)
	must(t, worker.Process.Kill())
	eventually(t, "the browser is gone", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", browser))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

// buyAsWorker places one order, says so, and waits to be killed.
func buyAsWorker(t *testing.T, shop string) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	site := newSite(t, stageProfileAt(t, shop), "", os.Getenv(dataDirVariable))
	must(t, site.saveRehearsal())
	c := open(t, site, trading.Intent{ItemURL: shop + "/item"})
	total, err := c.Confirm(t.Context())
	must(t, err)
	placement, err := c.Submit(t.Context(), leave(total))
	must(t, err)
	fmt.Printf("order %s after an %s, browser %d\n", placement.OrderNumber, <-interrupts, c.process.browser.Process().Pid)
	time.Sleep(time.Minute)
}
