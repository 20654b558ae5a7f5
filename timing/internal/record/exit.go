package record

// CloseAtExit closes r as the program exits. The caller's own spans end there as a
// return would end them. Those of other goroutines are cut short.
func (r *Recorder) CloseAtExit() {
	g := r.goroutines.lockCaller(r)
	lent, id := g.lent, g.self.ID
	g.mu.Unlock()
	for more := lent != nil; more; {
		more = lent.endInnermostOf(id)
	}
	_ = r.Close() // the trace says what went wrong, and there is nobody else to tell
}

// endInnermostOf reports false if the goroutine has no open span on the track.
func (h *Handle) endInnermostOf(goroutine uint64) bool {
	t := h.track
	t.mu.Lock()
	depth, at := len(t.main.frames)-1, t.main.place()
	open := depth >= 0 && h.running != nil && t.beginner == goroutine
	t.mu.Unlock()
	if open {
		h.End(at.span, depth)
	}
	return open
}
