package wire

// A Piece is the payload of a scheduler chunk: some bytes of a Go execution trace. That
// is a row of generations, each of which can be read without the others, but only whole.
type Piece struct {
	Number       uint64 // counts up from 0
	Starts, Ends bool   // a generation; the trace's header is in the first
	Data         []byte
}

// Append encodes p.
func (p Piece) Append(b []byte) []byte {
	return append(AppendUints(b, p.Number<<2|bit(p.Ends)<<1|bit(p.Starts)), p.Data...)
}

// ParsePiece decodes a payload, and reports whether it is one. Version 1 did not mark
// generations, so its trace reads as one that every piece may end.
func ParsePiece(payload []byte, version uint32) (Piece, bool) {
	r := reader{b: payload}
	head := r.uint()
	if version == 1 {
		return Piece{head, head == 0, true, r.b}, !r.bad
	}
	return Piece{head >> 2, head&1 != 0, head&2 != 0, r.b}, !r.bad
}

// An Opening is what a reader needs of an execution trace, however much of it is gone.
type Opening struct {
	Header []byte
	Origin int64 // Go's monotonic clock at the recording's start
}

// AppendOpening encodes a table's record.
func AppendOpening(b []byte, o Opening) []byte {
	return appendRecord(b, tableOpening, func(b []byte) []byte { return AppendUints(AppendText(b, o.Header), uint64(o.Origin)) })
}
