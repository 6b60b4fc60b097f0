package rakuten

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	scraperTimeout   = time.Minute
	maxScraperAnswer = 8 << 20
)

// scraper is a client of the owner's scraping service.
type scraper struct {
	endpoint, token string
	client          *http.Client
}

func newScraper(baseURL, token string) *scraper {
	return &scraper{
		endpoint: baseURL + "/api/item_detail",
		token:    token,
		client: &http.Client{
			Timeout: scraperTimeout,
			// A redirect could carry the token to an address that the owner did not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// purchase returns the item's purchase block untouched, as its shape is unknown.
func (s *scraper) purchase(ctx context.Context, itemURL string) (json.RawMessage, error) {
	body, err := json.Marshal(map[string]string{"url": itemURL})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Close = true // Calls are rare, and the Site has no Close that could end an idle connection.
	req.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxScraperAnswer+1))
	if err != nil {
		return nil, err
	}
	return purchaseBlock(resp.StatusCode, answer)
}

func purchaseBlock(status int, answer []byte) (json.RawMessage, error) {
	if len(answer) > maxScraperAnswer {
		return nil, fmt.Errorf("the answer is over %d MiB", maxScraperAnswer>>20)
	}
	var envelope struct {
		Success *bool           `json:"success"`
		Message string          `json:"msg"`
		Code    int             `json:"code"`
		Data    json.RawMessage `json:"data"`
	}
	if json.Unmarshal(answer, &envelope) != nil || envelope.Success == nil {
		return nil, fmt.Errorf("HTTP %d, and the answer is not the service's JSON envelope", status)
	}
	if !*envelope.Success || status != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d, code %d: %s", status, envelope.Code, shorten(envelope.Message))
	}
	var data struct {
		Purchase json.RawMessage `json:"purchase"`
	}
	if json.Unmarshal(envelope.Data, &data) != nil || len(data.Purchase) == 0 || string(data.Purchase) == "null" {
		return nil, errors.New("the answer has no purchase block")
	}
	return data.Purchase, nil
}
