package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/version"
	"github.com/orderonce/orderonce/internal/wait"
)

const (
	maxAnswerBytes = 64 << 10
	maxErrorBytes  = 300
	// maxRetryAfter keeps a mistaken header from delaying a delivery for ever.
	maxRetryAfter = 24 * time.Hour
)

// outcome is how one attempt at a claimed row ended.
type outcome struct {
	row row
	at  time.Time
	// status is 0 if no answer came.
	status     int
	retryAfter time.Duration
	// failure is empty for a success.
	failure string
	// interrupted means that shutdown, and not the endpoint, ended the attempt.
	interrupted bool
}

// rowAfter returns the row as an attempt leaves it.
func (c Config) rowAfter(o outcome) row {
	r := o.row
	r.AlertDue, r.NextAttemptAt = false, sqldb.Time{}
	if o.interrupted {
		r.NextAttemptAt = sqldb.At(o.at)
		return r
	}
	r.Attempts++
	r.LastAttemptAt, r.LastStatus, r.LastError = sqldb.At(o.at), o.status, o.failure
	switch {
	case o.failure == "":
		r.Status = StatusDelivered
	case r.Attempts >= c.MaxAttempts:
		r.Status, r.AlertDue = StatusDead, !r.Silent
	default:
		r.NextAttemptAt = sqldb.At(o.at.Add(max(c.backoff(r.Attempts), o.retryAfter)))
	}
	return r
}

func (c Config) backoff(failures int) time.Duration {
	backoff := wait.Backoff{First: c.BaseBackoff, Max: c.MaxBackoff}
	return time.Duration(min(float64(backoff.After(failures))*(0.8+0.4*rand.Float64()), float64(c.MaxBackoff)))
}

func (d *Dispatcher) attempt(ctx context.Context, to *target, r row) outcome {
	bounded, cancel := context.WithTimeout(ctx, d.cfg.Timeout)
	defer cancel()
	o := outcome{row: r}
	resp, err := d.post(bounded, to, r)
	switch {
	case err == nil:
		// Reading the answer frees the connection. Only its status counts.
		answer, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
		_ = resp.Body.Close()
		o.status = resp.StatusCode
		if o.status/100 != 2 {
			o.failure, o.retryAfter = describeStatus(o.status, answer), retryAfter(resp.Header.Get("Retry-After"), d.now())
		}
	case ctx.Err() != nil:
		o.interrupted = true
	case errors.Is(bounded.Err(), context.DeadlineExceeded):
		o.failure = fmt.Sprintf("no answer within %s", d.cfg.Timeout)
	default:
		o.failure = plainText("no answer: " + err.Error())
	}
	o.at = d.now()
	if o.failure != "" {
		d.cfg.Logger.Warn("webhook attempt failed", "endpoint", to.name, "host", to.url.Host,
			"delivery", r.ID, "attempt", r.Attempts+1, "error", o.failure)
	}
	return o
}

// post signs each attempt again, since receivers refuse an old timestamp. It uses the
// transport directly, which follows no redirect and puts no URL in an error.
func (d *Dispatcher) post(ctx context.Context, to *target, r row) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url.String(), strings.NewReader(r.Body))
	if err != nil {
		return nil, errors.New("the endpoint's URL is not usable")
	}
	now := d.now()
	signatures := make([]string, len(to.signers))
	for i, signer := range to.signers {
		signatures[i], err = signer.Sign(r.MessageID, now, []byte(r.Body))
		if err != nil {
			return nil, err
		}
	}
	req.Header.Set(standardwebhooks.HeaderWebhookID, r.MessageID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "orderonce/"+version.String())
	if user := to.url.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return d.cfg.Transport.RoundTrip(req)
}

func describeStatus(status int, answer []byte) string {
	if status/100 == 3 {
		return fmt.Sprintf("HTTP %d: redirects are not followed; set the endpoint's URL to the final address", status)
	}
	return strings.TrimSuffix(plainText(fmt.Sprintf("HTTP %d: %s", status, answer)), ":")
}

// errorWithoutAnswer is LastError without the receiver's own words, which may quote the task's text.
func (r row) errorWithoutAnswer() string {
	if r.LastError == "" || r.LastStatus == 0 {
		return r.LastError
	}
	return describeStatus(r.LastStatus, nil)
}

// plainText makes another program's text short and safe for a row, a log and a terminal.
func plainText(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	text = strings.Join(words, " ")
	return strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
}

// retryAfter reads the header's two forms: seconds, or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
