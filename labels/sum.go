package labels

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

// A Sum is a signed integer of 128 bits. An int64 holds 292 years of nanoseconds,
// which 10,000 connections add up to in 11 days.
type Sum struct {
	High int64
	Low  uint64
}

// SumOf returns n as a Sum.
func SumOf(n int64) Sum { return Sum{n >> 63, uint64(n)} }

// Add returns s + o.
func (s Sum) Add(o Sum) Sum {
	low, carry := bits.Add64(s.Low, o.Low, 0)
	return Sum{s.High + o.High + int64(carry), low}
}

// Sub returns s - o.
func (s Sum) Sub(o Sum) Sum {
	low, borrow := bits.Sub64(s.Low, o.Low, 0)
	return Sum{s.High - o.High - int64(borrow), low}
}

func (s Sum) fits() bool { return s == SumOf(int64(s.Low)) }

// Int64 returns the int64 that is nearest to s.
func (s Sum) Int64() int64 {
	switch {
	case s.fits():
		return int64(s.Low)
	case s.High < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

// Float64 returns s, rounded.
func (s Sum) Float64() float64 {
	if s.fits() {
		return float64(int64(s.Low))
	}
	return float64(s.High)*(1<<64) + float64(s.Low)
}

// String returns s in decimal.
func (s Sum) String() string { return string(s.Append(nil)) }

// Append appends s in decimal.
func (s Sum) Append(b []byte) []byte {
	if s.fits() {
		return strconv.AppendInt(b, int64(s.Low), 10)
	}
	if s.High < 0 {
		b, s = append(b, '-'), Sum{}.Sub(s)
	}
	first, rest := bits.Div64(uint64(s.High), s.Low, 1e19)
	if first == 0 {
		return strconv.AppendUint(b, rest, 10)
	}
	return append(b, fmt.Sprintf("%d%019d", first, rest)...)
}
