package clientapi

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
)

// The server and the mock share the checks in this file, so they refuse the same input.

const (
	maxNameChars = 50
	maxKeyBytes  = 512
)

func checkClientID(id string) error {
	if id == "" {
		return newError(http.StatusBadRequest, CodeMissingClientID, "%s: is required", clientIDHeader)
	}
	if e, bad := errors.AsType[*coded.Error](ids.Check(clientIDHeader, id)); bad {
		return newError(http.StatusBadRequest, CodeInvalidClientID, "%s", e.Msg)
	}
	return nil
}

func checkKey(key string) error {
	var cause string
	switch {
	case key == "":
		cause = "is required"
	case len(key) > maxKeyBytes:
		cause = fmt.Sprintf("is longer than %d bytes", maxKeyBytes)
	case !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl):
		cause = "must be UTF-8 with no control character"
	default:
		return nil
	}
	return newError(http.StatusBadRequest, CodeInvalidKey, "%s: %s", keyHeader, cause)
}

func (t TaskType) known() bool { return t == TypeCollect || t == TypePurchase }

func (p *Profile) check() error {
	switch {
	case utf8.RuneCountInString(p.name()) > maxNameChars:
		return invalidProfile("client.name: has more than %d characters", maxNameChars)
	case len(p.SupportedTypes) == 0 || slices.ContainsFunc(p.SupportedTypes, func(t TaskType) bool { return !t.known() }):
		return invalidProfile("supported_types: must list collect, purchase or both, and nothing else")
	case p.mode() != orderqueue.ModeDryRun && p.mode() != orderqueue.ModeLive:
		return invalidProfile("capabilities.purchase_mode: %.40q is not dry_run or live", p.mode())
	case slices.ContainsFunc(p.Capabilities.SchemaVersions, func(version int) bool { return version < 1 }):
		return invalidProfile("capabilities.schema_versions: must hold only whole numbers above 0")
	}
	return nil
}

func (p *Profile) name() string { return strings.TrimSpace(p.Client.Name) }

func (p *Profile) mode() orderqueue.Mode {
	return cmp.Or(p.Capabilities.PurchaseMode, orderqueue.ModeDryRun)
}

func (p *Profile) supports(t TaskType) bool { return slices.Contains(p.SupportedTypes, t) }

func (p *Profile) mayTake(task *Task) bool {
	return p.supports(task.Type) && (task.Mode == orderqueue.ModeDryRun || p.mode() == orderqueue.ModeLive)
}

// checkPayload names each field that a purchase lacks. A client that gets such a
// task stops claiming, so it must never be handed out.
func checkPayload(payload json.RawMessage) error {
	var causes []string
	fields := objectOf(payload)
	for _, name := range []string{"goods_id", "goods_url"} {
		if strings.TrimSpace(fields.text(name)) == "" {
			causes = append(causes, name+" must be a string that is not empty")
		}
	}
	if len(fields.object("options")) == 0 {
		causes = append(causes, "options must be an object that is not empty")
	}
	for _, name := range []string{"quantity", "max_price_cent"} {
		if n, ok := fields.count(name); !ok || n == 0 {
			causes = append(causes, name+" must be a whole number above 0")
		}
	}
	if len(causes) > 0 {
		return errors.New(strings.Join(causes, "; "))
	}
	return nil
}

// check refuses only what cannot be understood. A purchase's result that falls
// short may still tell of an order, so it passes.
func (s *submission) check(taskType TaskType) error {
	body := objectOf([]byte(s.Body))
	if s.IsFailure {
		statuses := []FailureStatus{FailureRetryWait, FailureManualReview, FailureFailed, FailureCancelled}
		if !slices.Contains(statuses, FailureStatus(body.text("status"))) {
			return invalidBody("status: must be retry_wait, manual_review, failed or cancelled")
		}
		return nil
	}
	resultType := TaskType(body.text("result_type"))
	switch {
	case !resultType.known():
		return invalidBody("result_type: must be collect or purchase")
	case taskType == TypePurchase:
		return nil
	case resultType != TypeCollect:
		return invalidResult("result_type: is purchase, and task %s is a collect", s.TaskID)
	}
	return checkCollected(body.object("pdd_data"))
}

// checkCollected lets any price be missing, and the shop's name too.
func checkCollected(data object) error {
	granularity := data.text("price_granularity")
	switch {
	case data == nil:
		return invalidResult("pdd_data: must be an object")
	case data.has("price_granularity") && granularity != "color" && granularity != "sku":
		return invalidResult("pdd_data.price_granularity: must be color or sku")
	}
	for i, item := range data.list("skus") {
		sku := objectOf(item)
		for _, name := range []string{"price_cent", "list_price_cent"} {
			if _, ok := sku.count(name); !ok && sku.has(name) {
				return invalidResult("pdd_data.skus[%d].%s: must be whole cents, or null", i, name)
			}
		}
	}
	return nil
}

// digest identifies a submission's content, whatever its key order and spacing.
// It is stored, so its form must never change.
func (s *submission) digest() string {
	meaning, err := jsontext.Digest([]byte(s.Body))
	if err != nil { // a repeated key or deep nesting is no reason to lose a result
		meaning = sha256.Sum256([]byte(s.Body))
	}
	return hashOf(fmt.Sprintf("%t\n%x\n%s", s.IsFailure, meaning, s.TaskID))
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:20])
}
