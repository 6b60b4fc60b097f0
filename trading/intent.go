package trading

// Intent is what a task asks the worker to buy. One task buys one item.
type Intent struct {
	ItemURL string `json:"item_url"`
	// Quantity is 1 by default.
	Quantity  int    `json:"quantity,omitzero"`
	VariantID string `json:"variant_id,omitzero"`
	// Options maps an option's name to the chosen value.
	Options map[string]string `json:"options,omitzero"`
	// MaxTotalYen limits the whole order, in place of the worker's own limit.
	MaxTotalYen *int64 `json:"max_total_yen,omitzero"`
	// ExpectedTitle stops the task unless the item's title contains it.
	ExpectedTitle string `json:"expected_title,omitzero"`
	// Pay is true by default. If false, an unpaid order is a success.
	Pay *bool `json:"pay,omitzero"`
}
