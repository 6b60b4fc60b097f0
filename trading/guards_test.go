package trading

import "testing"

func TestAnExpectedTitleIgnoresWidthCaseAndSpacing(t *testing.T) {
	if err := guardTitle("uji matcha 30g", "【新茶】ＵＪＩ　 Matcha ３０ｇ"); err != nil {
		t.Error(err)
	}
	if guardTitle("matcha 30g", "Matcha 300g") == nil {
		t.Error("another title passed")
	}
}
