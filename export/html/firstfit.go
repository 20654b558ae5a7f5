package html

import "math"

// A firstFit knows from when each of some places is free, and finds the first that is
// free at a time in logarithmic steps. The zero value has no places.
type firstFit struct {
	// The second half has the places. Each entry i of the first is the earlier of
	// entries 2i and 2i+1.
	freeFrom []int64
	places   int
}

// taken is the time from which a place is free that is in use until further notice.
const taken = math.MaxInt64

// find returns the first place that is free at a time, or else the number of places.
func (f *firstFit) find(at int64) int {
	if f.places == 0 || f.freeFrom[1] > at {
		return f.places
	}
	i, half := 1, len(f.freeFrom)/2
	for i < half {
		i *= 2
		if f.freeFrom[i] > at {
			i++
		}
	}
	return i - half
}

// set says from when a place is free. The number of places adds one.
func (f *firstFit) set(place int, from int64) {
	if place == len(f.freeFrom)/2 {
		f.grow()
	}
	f.places = max(f.places, place+1)
	i := len(f.freeFrom)/2 + place
	f.freeFrom[i] = from
	for i /= 2; i > 0; i /= 2 {
		f.freeFrom[i] = min(f.freeFrom[2*i], f.freeFrom[2*i+1])
	}
}

func (f *firstFit) grow() {
	old := f.freeFrom[f.places:]
	f.freeFrom = make([]int64, max(4*f.places, 2))
	for i := range f.freeFrom {
		f.freeFrom[i] = taken
	}
	for place, from := range old {
		f.set(place, from)
	}
}
