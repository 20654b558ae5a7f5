package html

import "math"

// A strip is a stretch of one row of the timeline.
type strip struct {
	// Bars has six numbers for each: its distance from the end of the one before
	// (or from 0), length, node (or name, for a mark), count, CPU time (or busy
	// time, for a cluster) and flags.
	Bars  []int64             `json:"bars"`
	Attrs map[int][][2]string `json:"attrs,omitempty"` // by the index of a bar
}

func (p *page) strips(rows []row, from, to, grain int64) []strip {
	strips := make([]strip, len(rows))
	for i, r := range rows {
		s, end := &strips[i], p.origin
		s.Bars = []int64{}
		if from == math.MinInt64 { // a whole row is too long to grow by copying
			s.Bars = make([]int64, 0, 6*blockBars*max(len(r.blocks)-1, 0))
		}
		r.between(from, to, grain, func(b *bar) {
			if len(b.attrs) > 0 {
				if s.Attrs == nil {
					s.Attrs = map[int][][2]string{}
				}
				s.Attrs[len(s.Bars)/6] = pairs(b.attrs)
			}
			var what int32
			if r.marks {
				what = int32(len(p.names)) + int32(b.path)
			} else {
				what = p.nodeOf[b.path]
			}
			used := b.cpu
			if b.count > 1 {
				used = b.busy
			}
			s.Bars = append(s.Bars, b.start-end, b.end-b.start, int64(what), b.count, used, int64(b.flags))
			end = b.end
		})
	}
	return strips
}
