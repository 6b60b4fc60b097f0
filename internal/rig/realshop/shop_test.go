//go:build realshop

package realshop

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

const (
	buyerEmail    = "buyer@example.com"
	buyerPassword = "buyer-password"
)

func setting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: run these tests with .ci/real-shop", name)
	}
	return value
}

// owner runs the shop through its API, as the administrator that .ci/real-shop made.
type owner struct {
	url, token string
}

// created is what the tests need of the API's answers.
type created struct {
	UUID        string `json:"uuid"`
	AccessToken string `json:"accessToken"`
}

func newOwner(t *testing.T) owner {
	t.Helper()
	o := owner{url: setting(t, "ORDERONCE_EVERSHOP_URL")}
	o.token = o.post(t, "/user/tokens", `{"email": "owner@example.com", "password": "owner-password"}`).AccessToken
	return o
}

func (o owner) post(t *testing.T, path, body string) created {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, o.url+"/api"+path, strings.NewReader(body))
	must(t, err)
	req.Header.Set("Content-Type", "application/json")
	if o.token != "" {
		req.Header.Set("Authorization", "Bearer "+o.token)
	}
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("POST %s: %s: %s", path, resp.Status, bytes.TrimSpace(text))
	}
	var answer struct{ Data created }
	must(t, json.Unmarshal(text, &answer))
	return answer.Data
}

// openShop gives the empty shop its goods, two ways to ship, cash on delivery, a
// coupon and a customer.
func (o owner) openShop(t *testing.T) {
	t.Helper()
	o.post(t, "/settings", `{"codPaymentStatus": 1, "codDisplayName": "Cash on delivery"}`)
	zone := o.post(t, "/shippingZones", `{"name": "Home", "countries": ["US"], "provinces": []}`)
	o.addShipping(t, zone, "Standard", "4.95")
	o.addShipping(t, zone, "Express", "12.00")
	o.post(t, "/coupons", `{"coupon": "SAVE2", "description": "Two dollars off", "status": 1, "condition": {}, "user_condition": {},
		"discount_type": "fixed_discount_to_entire_order", "discount_amount": 2}`)

	o.addProduct(t, product{Name: "Green Tea", SKU: "green-tea", Price: "12.50", Stock: 100})
	o.addProduct(t, product{Name: "Tea Cup", SKU: "tea-cup", Price: "7.25", Stock: 100})
	o.addProduct(t, product{Name: "Silver Pot", SKU: "silver-pot", Price: "1234.56", Stock: 100})
	o.addProduct(t, product{Name: "Old Kettle", SKU: "old-kettle", Price: "30.00"})

	// A new shop has the attribute Color, whose first two choices are White and Black.
	aprons := o.post(t, "/variantGroups", `{"attribute_codes": ["color"], "attribute_group_id": 1}`)
	for _, apron := range []product{
		{Name: "Apron", SKU: "apron-white", Price: "20.00", Stock: 100, Attributes: []attribute{{"color", "1"}}},
		{Name: "Apron", SKU: "apron-black", Price: "22.50", Stock: 100, Attributes: []attribute{{"color", "2"}}},
	} {
		o.post(t, "/variantGroups/"+aprons.UUID+"/items", `{"product_id": "`+o.addProduct(t, apron).UUID+`"}`)
	}

	o.post(t, "/customers", `{"full_name": "Test Buyer", "email": "`+buyerEmail+`", "password": "`+buyerPassword+`"}`)
}

func (o owner) addShipping(t *testing.T, zone created, name, cost string) {
	t.Helper()
	method := o.post(t, "/shippingProviders/core/methods", `{"name": "`+name+`", "is_enabled": true}`)
	o.post(t, "/shippingProviders/core/rates",
		`{"zone_id": "`+zone.UUID+`", "method_id": "`+method.UUID+`", "cost": `+cost+`, "is_enabled": true}`)
}

// product is an item, whose page is at /SKU.
type product struct {
	Name       string      `json:"name"`
	SKU        string      `json:"sku"`
	Price      string      `json:"price"`
	Stock      int         `json:"qty"`
	Attributes []attribute `json:"attributes,omitzero"`
}

type attribute struct {
	Code   string `json:"attribute_code"`
	Choice string `json:"value"`
}

func (o owner) addProduct(t *testing.T, p product) created {
	t.Helper()
	fields, err := json.Marshal(p)
	must(t, err)
	return o.post(t, "/products", strings.TrimSuffix(string(fields), "}")+`, "url_key": "`+p.SKU+`", "status": 1, "visibility": 1,
		"group_id": 1, "package_id": 1, "weight": 1, "manage_stock": 1, "stock_availability": 1}`)
}
