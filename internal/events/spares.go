package events

// Spares holds values for use again, so that reading makes no garbage for each span.
// The zero value is empty.
type Spares[T any] []*T

// Put adds a value that is no longer in use.
func (s *Spares[T]) Put(v *T) { *s = append(*s, v) }

// Take returns a value as it was put, or else a new one.
func (s *Spares[T]) Take() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	v := (*s)[last]
	*s = (*s)[:last]
	return v
}
