package tree

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// The bounds on a pairing. Past them it gives no answer, never a wrong one.
const (
	pairedNames  = 32
	pairedTracks = 1024    // that have made marks lately
	pairedTimes  = 1 << 19 // of marks that wait for a partner, on all tracks
	maxUnpaired  = 256     // of one name, for one other, on one track
	maxPending   = 1 << 17 // marks that wait to be put in order of time
)

// A pairing sums the time between marks as they come, for every two of some names,
// by the rules of [Marks.Between].
type pairing struct {
	slots map[uint32]int // by name

	own        pairSums
	tracks     map[uint32]*markTrack
	tracksWith [pairedNames][pairedNames]int64 // that have both names
	forgotten  int64                           // the highest id of a track that was let go of, or -1

	// Two names that share no track pair as they would if all marks were on one.
	across  pairSums
	merged  markTrack
	pending []mark // with a slot for a name
	sorted  int64  // the time up to which marks have been merged
	late    [pairedNames]bool
}

// pairSums is by the slots of the two names.
type pairSums [pairedNames][pairedNames]pairSum

type pairSum struct {
	time   labels.Sum
	pairs  int64
	unsure bool
}

// A markTrack holds the marks of one track that may yet get a partner.
type markTrack struct {
	slots []int
	// unpaired[i][j] has the times of slots[i] that wait for slots[j]. One more
	// waits for the names yet to come.
	unpaired [][]unpaired
	latest   int64
	returned bool // it may be one that was let go of
}

type unpaired struct {
	times []int64
	lost  bool // older ones are missing
}

// newPairing follows the most frequent names. One that was used once is left out,
// since every name slows the marks of all others.
func newPairing(names []markName) *pairing {
	p := &pairing{slots: map[uint32]int{}, tracks: map[uint32]*markTrack{}, forgotten: -1, sorted: math.MinInt64}
	frequent := events.Slowest[uint32]{Limit: pairedNames}
	for i, name := range names {
		if name.count > 1 {
			frequent.Offer(name.count, new(uint32(i)))
		}
	}
	for _, name := range frequent.Sorted() {
		p.follow(name)
	}
	return p
}

// follow adds a name, if there is room. None of its marks may have come yet.
func (p *pairing) follow(name uint32) {
	if len(p.slots) < pairedNames {
		p.slots[name] = len(p.slots)
	}
}

func (p *pairing) add(m mark) {
	slot, ok := p.slots[m.name]
	if !ok {
		return
	}
	t := p.tracks[m.track]
	if t == nil {
		if len(p.tracks) == pairedTracks {
			p.forget()
		}
		t = &markTrack{returned: int64(m.track) <= p.forgotten}
		p.tracks[m.track] = t
	}
	if !slices.Contains(t.slots, slot) {
		p.meet(t, slot)
	}
	t.pair(slot, m.time, &p.own)
	t.wait(slot, m.time)

	p.late[slot] = p.late[slot] || m.time <= p.sorted
	p.pending = append(p.pending, mark{time: m.time, name: uint32(slot)})
	if len(p.pending) == maxPending {
		p.pairAcross(maxPending / 2)
		p.forget()
	}
}

// meet counts a name that is new to a track.
func (p *pairing) meet(t *markTrack, slot int) {
	for other := range pairedNames {
		if slices.Contains(t.slots, other) {
			p.tracksWith[other][slot]++
			p.tracksWith[slot][other]++
		} else if t.returned {
			p.own[other][slot].unsure = true
		}
	}
	p.tracksWith[slot][slot]++
	t.add(slot)
}

func (t *markTrack) add(slot int) {
	t.slots = append(t.slots, slot)
	for i, row := range t.unpaired {
		t.unpaired[i] = append(row, row[len(row)-1].clone())
	}
	t.unpaired = append(t.unpaired, slices.Repeat([]unpaired{{lost: t.returned}}, len(t.slots)+1))
}

// pair ends an interval from each name that has a mark waiting for this one.
func (t *markTrack) pair(slot int, now int64, sums *pairSums) {
	to := slices.Index(t.slots, slot)
	for from, row := range t.unpaired {
		u, sum := &row[to], &sums[t.slots[from]][slot]
		if last := len(u.times) - 1; last >= 0 {
			sum.add(now - u.times[last])
			u.times = u.times[:last]
		} else if u.lost {
			sum.unsure = true
		}
	}
}

func (s *pairSum) add(ns int64) { s.time, s.pairs = s.time.Add(labels.SumOf(ns)), s.pairs+1 }

// wait makes a mark wait for one of each name.
func (t *markTrack) wait(slot int, now int64) {
	t.latest = now
	row := t.unpaired[slices.Index(t.slots, slot)]
	for i := range row {
		u := &row[i]
		if len(u.times) == maxUnpaired {
			u.times, u.lost = slices.Delete(u.times, 0, maxUnpaired/2), true
		}
		u.times = append(u.times, now)
	}
}

// pairAcross merges the earliest n of the pending marks, and any of the same time.
func (p *pairing) pairAcross(n int) {
	slices.SortFunc(p.pending, func(a, b mark) int { return cmp.Compare(a.time, b.time) })
	done := 0
	for done < n {
		// Of marks at one instant on several tracks, the from comes first.
		first := done
		p.sorted = p.pending[first].time
		for ; done < len(p.pending) && p.pending[done].time == p.sorted; done++ {
			slot := int(p.pending[done].name)
			if !slices.Contains(p.merged.slots, slot) {
				p.merged.add(slot)
			}
			p.merged.wait(slot, p.sorted)
		}
		for _, m := range p.pending[first:done] {
			p.merged.pair(int(m.name), m.time, &p.across)
		}
	}
	p.pending = slices.Delete(p.pending, 0, done)
}

// forget lets go of the tracks that have been quiet longest, until there is room.
func (p *pairing) forget() {
	newestFirst := func(a, b uint32) int {
		return cmp.Or(cmp.Compare(p.tracks[b].latest, p.tracks[a].latest), cmp.Compare(b, a))
	}
	times := 0
	for i, id := range slices.SortedFunc(maps.Keys(p.tracks), newestFirst) {
		for _, row := range p.tracks[id].unpaired {
			for _, u := range row {
				times += 4 + cap(u.times)
			}
		}
		if i >= pairedTracks*3/4 || times > pairedTimes {
			p.forgotten = max(p.forgotten, int64(id))
			delete(p.tracks, id)
		}
	}
}

// between returns the sum for two names. None may be pending.
func (p *pairing) between(from, to uint32) pairSum {
	a, hasFrom := p.slots[from]
	b, hasTo := p.slots[to]
	sum, both := p.own[a][b], p.tracksWith[a][b]
	if apart := p.tracksWith[a][a] > both && p.tracksWith[b][b] > both; apart && !sum.unsure {
		sum = p.across[a][b]
		sum.unsure = sum.unsure || both > 0 || p.late[a] || p.late[b]
	}
	sum.unsure = sum.unsure || !hasFrom || !hasTo
	return sum
}

func (p *pairing) clone() *pairing {
	c := *p
	c.slots, c.tracks = maps.Clone(p.slots), maps.Clone(p.tracks)
	c.merged, c.pending = *p.merged.clone(), slices.Clone(p.pending)
	for id, t := range c.tracks {
		c.tracks[id] = t.clone()
	}
	return &c
}

func (t *markTrack) clone() *markTrack {
	c := *t
	c.slots, c.unpaired = slices.Clone(t.slots), nil
	for _, row := range t.unpaired {
		row = slices.Clone(row)
		for i := range row {
			row[i] = row[i].clone()
		}
		c.unpaired = append(c.unpaired, row)
	}
	return &c
}

func (u unpaired) clone() unpaired { return unpaired{slices.Clone(u.times), u.lost} }
