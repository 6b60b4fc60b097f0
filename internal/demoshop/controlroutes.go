package demoshop

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// controlRoutes offers the ledger and the controls to other processes. No
// condition or delay applies to them.
func (s *Shop) controlRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /_ledger", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, s.ledger("http://"+r.Host))
	})
	mux.HandleFunc("GET /_orders", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, s.Orders())
	})

	type nothing struct{}
	type byHand struct {
		Account  string `json:"account"`
		Code     string `json:"code"`
		Quantity int    `json:"quantity"`
	}
	type amendment struct {
		OrderNumber string `json:"order_number"`
		TotalYen    *int64 `json:"total_yen"`
	}
	oneItem := byHand{Account: DefaultAccount, Quantity: 1}

	control(mux, "conditions", Conditions{}, func(c Conditions) (controlAnswer, error) {
		s.SetConditions(c)
		return controlAnswer{}, nil
	})
	control(mux, "expire-logins", nothing{}, func(nothing) (controlAnswer, error) {
		s.ExpireLogins()
		return controlAnswer{}, nil
	})
	control(mux, "pass-challenges", nothing{}, func(nothing) (controlAnswer, error) {
		return controlAnswer{Placed: s.PassChallenges()}, nil
	})
	control(mux, "add-by-hand", oneItem, func(b byHand) (controlAnswer, error) {
		return controlAnswer{}, s.AddByHand(b.Account, b.Code, b.Quantity)
	})
	control(mux, "order-by-hand", oneItem, func(b byHand) (controlAnswer, error) {
		number, err := s.OrderByHand(b.Account, b.Code, b.Quantity)
		return controlAnswer{OrderNumber: number}, err
	})
	control(mux, "pay-by-hand", amendment{}, func(a amendment) (controlAnswer, error) {
		return controlAnswer{}, s.PayByHand(a.OrderNumber)
	})
	control(mux, "cancel", amendment{}, func(a amendment) (controlAnswer, error) {
		return controlAnswer{}, s.Cancel(a.OrderNumber)
	})
	control(mux, "change-total", amendment{}, func(a amendment) (controlAnswer, error) {
		if a.TotalYen == nil {
			return controlAnswer{}, errors.New("total_yen is missing")
		}
		return controlAnswer{}, s.ChangeTotal(a.OrderNumber, *a.TotalYen)
	})
}

// controlAnswer is the answer of a control route.
type controlAnswer struct {
	OrderNumber string `json:"order_number,omitzero"`
	Placed      int    `json:"placed,omitzero"`
	Error       string `json:"error,omitzero"`
}

// control adds one control route. Fields that its JSON body leaves out keep their defaults.
func control[T any](mux *http.ServeMux, name string, defaults T, act func(T) (controlAnswer, error)) {
	mux.HandleFunc("POST /_control/"+name, func(w http.ResponseWriter, r *http.Request) {
		body, decoder := defaults, json.NewDecoder(http.MaxBytesReader(w, r.Body, 64<<10))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil && !errors.Is(err, io.EOF) {
			writeJSON(w, http.StatusBadRequest, controlAnswer{Error: err.Error()})
			return
		}
		answer, err := act(body)
		if err != nil {
			writeJSON(w, http.StatusBadRequest, controlAnswer{Error: err.Error()})
			return
		}
		writeJSON(w, http.StatusOK, answer)
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller may have left
}
