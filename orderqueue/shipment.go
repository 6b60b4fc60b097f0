package orderqueue

import (
	"slices"
	"strings"
)

// Shipment is one parcel of an order. A field is empty when the shop does not show it.
type Shipment struct {
	Carrier        string `json:"carrier,omitzero"`
	TrackingNumber string `json:"tracking_number,omitzero"`
}

// String gives the carrier and the number, such as "Yamato 1234-5678".
func (s Shipment) String() string { return strings.TrimSpace(s.Carrier + " " + s.TrackingNumber) }

const maxShipments = 50

// cleanShipments drops blank and repeated parcels. Nil stays nil, and empty stays empty.
func cleanShipments(shipments []Shipment) []Shipment {
	if shipments == nil {
		return nil
	}
	kept := []Shipment{}
	for _, s := range shipments {
		s = Shipment{Carrier: cleanLabel(s.Carrier), TrackingNumber: cleanLabel(s.TrackingNumber)}
		if s != (Shipment{}) && len(kept) < maxShipments && !slices.Contains(kept, s) {
			kept = append(kept, s)
		}
	}
	return kept
}
