package chrometrace

import (
	"encoding/binary"
	"strconv"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

// flattenDepth is how many levels of objects become dotted keys. What is
// deeper, and any array, stays JSON text.
const flattenDepth = 4

// appendArgs adds the members of a JSON object to a list of attributes, and
// reports whether all of them fit.
func appendArgs(list labels.Attrs, object []byte, prefix string, depth int) (_ labels.Attrs, whole bool) {
	s := scanner{buf: object}
	whole = true
	for rawKey := range s.members() {
		key := prefix + unescape(rawKey)
		fits := true
		switch value := s.value(); {
		case len(value) == 0 || string(value) == "null":
		case value[0] == '{' && depth < flattenDepth && len(key) < caps.MaxAttrKey:
			list, fits = appendArgs(list, value, key+".", depth+1)
		default:
			list, fits = list.Append(attr(key, value))
		}
		whole = whole && fits
	}
	return list, whole && s.err == nil
}

func attr(key string, value []byte) labels.Attr {
	switch c := value[0]; {
	case c == '"':
		return labels.String(key, unquote(value))
	case string(value) == "true" || string(value) == "false":
		return labels.Bool(key, c == 't')
	case c == '{' || c == '[':
		return labels.String(key, string(value))
	}
	if n, ok := integer(value); ok {
		return labels.Int64(key, n)
	}
	// An integer beyond int64 is an id or an address, which a float would change.
	if _, rest := cutDigits(value[1:]); len(rest) > 0 {
		if f, err := strconv.ParseFloat(string(value), 64); err == nil {
			return labels.Float(key, f)
		}
	}
	return labels.String(key, string(value))
}

// An attrStore holds lists of attributes in blocks that never move.
type attrStore struct{ blocks [][]byte }

// An attrRef is a list's place in an attrStore. Zero is the empty list.
type attrRef struct{ block, offset uint32 }

const attrBlockSize = 16 * caps.MaxAttrBytes

func (st *attrStore) add(list labels.Attrs) attrRef {
	if len(list) == 0 {
		return attrRef{}
	}
	size, n := 2+len(list), len(st.blocks)
	if n == 0 || len(st.blocks[n-1])+size > cap(st.blocks[n-1]) {
		// Blocks start small, since thousands of small traces may be open.
		st.blocks = append(st.blocks, make([]byte, 0, min(size+1024<<min(n, 10), attrBlockSize)))
		n++
	}
	block := st.blocks[n-1]
	st.blocks[n-1] = append(binary.LittleEndian.AppendUint16(block, uint16(len(list))), list...)
	return attrRef{uint32(n), uint32(len(block))}
}

func (st *attrStore) get(ref attrRef) labels.Attrs {
	if ref.block == 0 {
		return nil
	}
	rest := st.blocks[ref.block-1][ref.offset:]
	return rest[2:][:binary.LittleEndian.Uint16(rest)]
}
