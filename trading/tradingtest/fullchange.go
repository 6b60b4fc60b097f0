package tradingtest

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// fullChange returns one record of each kind with every field set. It finds the
// fields by reflection, so that the suite covers those of later releases too.
func fullChange() trading.Change {
	var change trading.Change
	fill(reflect.ValueOf(&change).Elem())
	change.Delivered = nil
	change.Entries[0].TaskID = "t1"
	change.Transitions[0].TaskID, change.Transitions[0].Seq = "t1", 1
	change.Messages[0].Seq = 1
	change.Orphans[0].Order.Number = "n1"
	return change
}

// fill uses values that careless storage changes: a quote, a NUL, a number that
// a float rounds, nanoseconds and a zone.
func fill(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Date(2026, 3, 1, 9, 0, 0, 123456789, time.FixedZone("", 9*3600))
		return
	case *orderqueue.Money:
		*p = orderqueue.Money{Minor: 9007199254740993, Currency: "USD"}
		return
	case *json.RawMessage:
		*p = json.RawMessage(`{"b":9007199254740993,"a":1}`)
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("抹茶 'a' \"b\" ? \x00 <c>")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int:
		v.SetInt(7)
	case reflect.Int64:
		v.SetInt(9007199254740993)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i))
			}
		}
	}
}
