package postgres

import (
	"encoding/binary"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// arguments are those of one statement, as the server takes them. The next
// statement uses the same memory.
type arguments struct {
	values  [][]byte
	formats []int16
	// data is never nil, as a nil value is NULL and not the empty text.
	data []byte
}

// encode sends an array in binary if types, from the prepared statement, says what it holds.
func (a *arguments) encode(args []any, types []uint32) {
	a.values, a.formats, a.data = a.values[:0], a.formats[:0], a.data[:0]
	for i, arg := range args {
		start, format := len(a.data), int16(pgtype.TextFormatCode)
		switch v := arg.(type) {
		case string:
			a.data = append(a.data, v...)
		case int64:
			a.data = strconv.AppendInt(a.data, v, 10)
		case sqldb.Column:
			if i < len(types) {
				a.data, format = appendArray(a.data, v, types[i]), pgtype.BinaryFormatCode
			} else {
				a.data = append(a.data, v.String()...)
			}
		default:
			a.values, a.formats = append(a.values, nil), append(a.formats, format)
			continue
		}
		a.values, a.formats = append(a.values, a.data[start:]), append(a.formats, format)
	}
}

// appendArray appends the binary form of a text[] or a bigint[].
func appendArray(data []byte, column sqldb.Column, arrayType uint32) []byte {
	const dimensions, mayHaveNulls, firstIndex, null = 1, 1, 1, 0xFFFFFFFF
	element := uint32(pgtype.TextOID)
	if arrayType == pgtype.Int8ArrayOID {
		element = pgtype.Int8OID
	}
	wire := binary.BigEndian
	for _, field := range [...]uint32{dimensions, mayHaveNulls, element, uint32(len(column.Rows)), firstIndex} {
		data = wire.AppendUint32(data, field)
	}
	for _, row := range column.Rows {
		switch v := row[column.Index].(type) {
		case string:
			data = append(wire.AppendUint32(data, uint32(len(v))), v...)
		case int64:
			data = wire.AppendUint64(wire.AppendUint32(data, 8), uint64(v))
		default:
			data = wire.AppendUint32(data, null)
		}
	}
	return data
}
