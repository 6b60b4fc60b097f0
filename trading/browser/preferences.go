package browser

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// neverPredict is the browser's value for "preload pages: never".
const neverPredict = "2"

// forbidPreconnect stops the browser from opening connections ahead of need. It
// resends a request that is reset on one of those, as it does on a used one, and
// one can open just after [process.closeIdleSockets]. No flag sets this.
func forbidPreconnect(dataDir string) error {
	path := filepath.Join(dataDir, "Default", "Preferences")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	all := membersOf(data)
	network := membersOf(all["net"])
	if string(network["network_prediction_options"]) == neverPredict {
		return nil
	}
	network["network_prediction_options"] = json.RawMessage(neverPredict)
	all["net"], err = json.Marshal(network)
	if err != nil {
		return err
	}
	data, err = json.Marshal(all)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// membersOf returns an empty map if data is not a JSON object. The browser also
// ignores such a file.
func membersOf(data []byte) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil || members == nil {
		return map[string]json.RawMessage{}
	}
	return members
}
