package wire

import (
	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

// A Body is what follows the time of an event, for a recorder to write with that in
// one store. It gives the same bytes as [Event.Append]. Its low byte is its size
// times two, plus endBit if the event is an End; any bytes are then a second event.
// Up to five bytes follow.
type Body uint64

// maxBody leaves three bytes of a word for the time.
const maxBody = 5

// Every path, with its overflow child, has an id of three bytes.
const _ = uint(1<<21 - (2*caps.MaxPaths + 2 + firstPath))

// Body starts an event of a kind that carries no length.
func (k EventKind) Body() Body { return Body(k)<<8 | 1<<1 }

func (b Body) size() uint64 { return uint64(uint8(b) >> 1) }

// Then adds a field. Ask the result whether it Fits.
func (b Body) Then(v uint64) Body {
	if v >= 1<<7 {
		return b.thenLong(v)
	}
	return b | Body(v<<(8+uint8(b)>>1<<3)) + 1<<1
}

func (b Body) thenLong(v uint64) Body {
	for ; v >= 1<<7; v >>= 7 {
		b = b | Body((v&0x7f|0x80)<<(8+8*b.size())) + 1<<1
	}
	return b | Body(v<<(8+8*b.size())) + 1<<1
}

// Fits reports whether b is short enough to be of use.
func (b Body) Fits() bool { return b.size() <= maxBody }

// BeginBody begins a span of a path. It fits.
func BeginBody(path labels.PathID) Body { return Body(0).Then(firstPath + uint64(path)) }

// EndBody ends the innermost span.
const EndBody = Body(endBit)

// AfterEnd returns the End of the innermost span and, no time later, the beginning b.
// It fits.
func (b Body) AfterEnd() Body { return b>>8<<16 | Body(uint8(b)) + 1<<1 | endBit }

// ThenEnd adds the End of the innermost span, no time later. Ask the result whether it Fits.
func (b Body) ThenEnd() Body { return b.Then(endBit) }

// MaxGap bounds the time that After takes.
const MaxGap = 1 << 20

// After returns the whole event, some nanoseconds after the previous one, and its
// size in bytes. It is small enough to be inlined.
func (b Body) After(nanoseconds uint64) (word uint64, size int) {
	head := nanoseconds<<1 | uint64(b&endBit)
	word, size = uint64(b&^0xff), int(uint8(b)>>1)+1
	if head >= 1<<7 {
		if head >= 1<<14 {
			word, size, head = (word|head>>14)<<8, size+1, head&(1<<14-1)|1<<14
		}
		word, size, head = (word|head>>7)<<8, size+1, head&0x7f|0x80
	}
	return word | head, size
}
