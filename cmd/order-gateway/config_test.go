package main

import (
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/settings/settingstest"
)

func readAll(environ ...string) *settings.Source {
	s := settings.FromEnviron(environ)
	readGateway(s, readConfig(s, io.Discard))
	return s
}

func TestTheDocumentedSettingsAreTheOnesThatAreRead(t *testing.T) {
	settingstest.Check(t, "../..", "Gateway", readAll().Asked())
}

func TestTheExampleFileShowsTheRealDefaults(t *testing.T) {
	example := string(must(os.ReadFile("../../.env.example")))
	for _, setting := range readAll().Asked() {
		if setting.Default != "" && !regexp.MustCompile(`(?m)^#? ?`+regexp.QuoteMeta(setting.Name+"="+setting.Default)+`\s*$`).MatchString(example) {
			t.Errorf(".env.example lacks %s=%s", setting.Name, setting.Default)
		}
	}
}

func TestABadSettingIsNamedAndASecretIsNotShown(t *testing.T) {
	for entry, name := range map[string]string{
		"RAKUTEN_API_TOKEN=":                             "",
		"RAKUTEN_API_TOKEN=secret":                       "",
		"RAKUTEN_WORKER_TOKEN=secret with a space":       "",
		"RAKUTEN_OPERATOR_TOKEN=secret":                  "",
		"RAKUTEN_OPERATOR_TOKENS=secret-with-no-name":    "",
		"RAKUTEN_OPERATOR_TOKENS=secret-comes-first:ann": "",
		"RAKUTEN_OPERATOR_TOKENS=ann:" + testToken:       "",
		"RAKUTEN_NOTIFY_URL=https://chat.example/secret": "",
		"RAKUTEN_GATEWAY_PORT=65536":                     "",
		"RAKUTEN_GATEWAY_DB_URL=mysql://a:secret@":       "",
		"RAKUTEN_SERIAL_SCOPE=shop":                      "",
		"RAKUTEN_LEASE_TTL_SECONDS=0":                    "",
		"RAKUTEN_SETTLE_SECONDS=15m":                     "",
		"RAKUTEN_QUERY_MAX_ATTEMPTS=-1":                  "",
		"RAKUTEN_GATEWAY_TLS_CERT=cert.pem":              "RAKUTEN_GATEWAY_TLS_KEY",
	} {
		if name == "" {
			name, _, _ = strings.Cut(entry, "=")
		}
		err := readAll("RAKUTEN_API_TOKEN="+testToken, entry).Err()
		if err == nil || !strings.HasPrefix(err.Error(), name+": ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

func TestTheCommandSaysWhyItDoesNotServe(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runOnce(t, command(dir, nil, "--help"), 0, "backup", "restore", "RAKUTEN_API_TOKEN")
	runOnce(t, command(dir, nil, "--version"), 0, "order-gateway ")
	runOnce(t, command(dir, nil, "bakup"), cli.ExitUsage, "backup")
	runOnce(t, command(dir, nil, "--env-file", "missing.env"), cli.ExitUsage, "missing.env")
	runOnce(t, command(dir, []string{"RAKUTEN_GATEWAY_PORT=x"}), cli.ExitUsage, "RAKUTEN_API_TOKEN: is required", "RAKUTEN_GATEWAY_PORT: must be")
	forShell := []string{"RAKUTEN_API_TOKEN=${ANOTHER_VARIABLE}", "RAKUTEN_GATEWAY_DB_PATH=~/gateway.db", "RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_LOG_LEVEL=error"}
	runOnce(t, command(dir, forShell), cli.ExitUsage, "RAKUTEN_API_TOKEN has a variable", `RAKUTEN_GATEWAY_DB_PATH: "~/gateway.db" has`)
	if files := must(os.ReadDir(dir)); len(files) > 0 {
		t.Errorf("it left %v", files)
	}

	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	environ := []string{"RAKUTEN_API_TOKEN=" + testToken, "RAKUTEN_GATEWAY_PORT=" + strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)}
	runOnce(t, command(dir, environ), cli.ExitFailure, "RAKUTEN_GATEWAY_PORT: ")
	runOnce(t, command(dir, append(environ, "RAKUTEN_GATEWAY_DB_PATH=.")), cli.ExitFailure, "RAKUTEN_GATEWAY_DB_PATH: ")
}
