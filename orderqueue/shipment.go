package orderqueue

// Shipment is one parcel of an order. A field is empty when the shop does not show it.
type Shipment struct {
	Carrier        string `json:"carrier,omitzero"`
	TrackingNumber string `json:"tracking_number,omitzero"`
}
