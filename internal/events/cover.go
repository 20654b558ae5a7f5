package events

// A Cover measures the time in which any of some spans is open. For the children
// of a span, that is what its self time leaves out. It is told of their ends in
// order of time. The zero value has seen none.
type Cover struct {
	Open    int64 // how many are open
	Since   int64 // when Open last rose from 0
	Covered int64 // the time before that
}

// Begin says that one begins now.
func (c *Cover) Begin(now int64) {
	if c.Open == 0 {
		c.Since = now
	}
	c.Open++
}

// End says that one ends now.
func (c *Cover) End(now int64) {
	c.Open--
	if c.Open == 0 {
		c.Covered += now - c.Since
	}
}

// Until returns the time covered up to now.
func (c *Cover) Until(now int64) int64 {
	if c.Open > 0 {
		return c.Covered + now - c.Since
	}
	return c.Covered
}
