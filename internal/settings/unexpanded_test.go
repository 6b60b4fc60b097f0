package settings

import (
	"os"
	"strings"
	"testing"
)

func TestAValueMeantForAShellIsNamedAndNotShown(t *testing.T) {
	for value, warned := range map[string]bool{
		"${OTHER}": true, "$OTHER": true, "a${OTHER:-b}": true, "$(cat token)": true, "postgres://ann:$PASSWORD@db/orders": true,
		"~/orders.db": true, "~ann/orders.db": true, "$HOME/orders.db": true, "/home/$USER/orders.db": true, `%APPDATA%\orders.db`: true,
		"pa$$w0rd$x": false, "~x9-token": false, `C:\PROGRA~1\orders.db`: false, `\\host\c$\orders.db`: false, "1.5%": false,
	} {
		s := FromEnviron([]string{"RAKUTEN_API_TOKEN=" + value, "PS1=${PWD}"})
		got, warnings := s.String("RAKUTEN_API_TOKEN", ""), strings.Join(s.Unexpanded(), "\n")
		if got != value || s.Err() != nil || strings.HasPrefix(warnings, "RAKUTEN_API_TOKEN ") != warned || strings.Contains(warnings, value) {
			t.Errorf("%s was read as %s, with the error %v and the warnings %q", value, got, s.Err(), warnings)
		}
	}
}

func TestAPathMeantForAShellIsRefusedUnlessItsDataIsThere(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"${HOME}/orders", "~/orders"} {
		read := func() error {
			s := FromEnviron([]string{"RAKUTEN_EVIDENCE_DIR=" + path})
			s.Path("RAKUTEN_EVIDENCE_DIR", "")
			return s.Err()
		}
		if err := read(); err == nil || !strings.HasPrefix(err.Error(), "RAKUTEN_EVIDENCE_DIR: ") {
			t.Errorf("%s: got %v", path, err)
		}
		if err := os.MkdirAll(path, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := read(); err != nil {
			t.Errorf("%s, which exists: %v", path, err)
		}
	}
}
