package tree

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// ErrNoPair says that no mark of one name was followed by one of another.
var ErrNoPair = errors.New("no such pair of marks")

// Marks holds a tree's checkpoints. The zero value is empty.
type Marks struct {
	runs []markLog // one for each recording: pairs never cross them
}

// Names returns the names of the marks, in order of first appearance.
func (m *Marks) Names() []string {
	var names []string
	seen := map[string]bool{}
	for _, run := range m.runs {
		for _, n := range run.names {
			name := n.text
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}

// Count returns how often a mark was made.
func (m *Marks) Count(name string) (n int64) {
	for _, run := range m.runs {
		if number, ok := run.numbers[name]; ok {
			n += run.names[number].count
		}
	}
	return n
}

// At returns when a mark was last made, from the start of its recording, and
// whether it was made at all.
func (m *Marks) At(name string) (time.Duration, bool) {
	for _, run := range slices.Backward(m.runs) {
		if number, ok := run.numbers[name]; ok {
			return time.Duration(run.names[number].last), true
		}
	}
	return 0, false
}

// Between sums the time from marks named from to marks named to, and counts the
// pairs. Each to pairs with the latest unpaired from. A track that has both
// names pairs its own; the marks of other tracks pair with each other.
//
// It fails with [ErrNoPair] if there is no pair. Of a recording with over 4,194,304
// marks a tree keeps only sums and the latest marks, and it gives another error if
// those cannot tell.
func (m *Marks) Between(from, to string) (sum time.Duration, pairs int64, err error) {
	var all pairSum
	for _, run := range m.runs {
		a, hasFrom := run.numbers[from]
		b, hasTo := run.numbers[to]
		if hasFrom && hasTo {
			one := run.between(a, b)
			all = pairSum{all.time.Add(one.time), all.pairs + one.pairs, all.unsure || one.unsure}
		}
	}
	sum = time.Duration(all.time.Int64())
	switch {
	case all.unsure:
		err = fmt.Errorf("these cannot be paired among over %d marks: reset a view more often, "+
			"or record to a file and read that", maxMarks)
	case all.pairs == 0:
		err = ErrNoPair
	case sum == math.MaxInt64:
		err = errors.New("the sum is over 292 years, and too long for a duration")
	default:
		return sum, all.pairs, nil
	}
	return 0, 0, fmt.Errorf("from %q to %q: %w", from, to, err)
}

func (l *markLog) between(a, b uint32) (sum pairSum) {
	if l.names[a].dropped || l.names[b].dropped {
		return l.pairing.between(a, b)
	}
	for _, marks := range l.sequences(a, b) {
		var unpaired []int64
		for _, m := range marks {
			if last := len(unpaired) - 1; m.name == b && last >= 0 {
				sum.add(m.time - unpaired[last])
				unpaired = unpaired[:last]
			}
			if m.name == a {
				unpaired = append(unpaired, m.time)
			}
		}
	}
	return sum
}

// sequences returns the lists of marks within which a and b pair.
func (l *markLog) sequences(a, b uint32) [][]mark {
	byTrack := map[uint32][]mark{}
	for m := range l.all {
		if m.name == a || m.name == b {
			byTrack[m.track] = append(byTrack[m.track], m)
		}
	}
	var own [][]mark
	var shared []mark
	for _, marks := range byTrack {
		other := func(m mark) bool { return m.name != marks[0].name }
		if a == b || slices.ContainsFunc(marks, other) {
			own = append(own, marks)
		} else {
			shared = append(shared, marks...)
		}
	}
	rank := func(m mark) int {
		if m.name == a {
			return 0
		}
		return 1
	}
	slices.SortFunc(shared, func(x, y mark) int {
		return cmp.Or(cmp.Compare(x.time, y.time), rank(x)-rank(y))
	})
	return append(own, shared)
}

// An Interval names the time between two marks.
type Interval struct{ Label, From, To string }

// A Lap is one row of a checkpoint report.
type Lap struct {
	Label string
	Wall  time.Duration
	Pairs int64 // 0 for the overhead row
}

// Report measures each interval, and skips those whose marks are missing. If
// total has marks, two rows follow: "overhead", the total less the rows, which
// is negative if they overlap; and the total, by default labelled "total".
func (m *Marks) Report(rows []Interval, total Interval) ([]Lap, error) {
	var laps []Lap
	var accounted time.Duration
	for _, row := range rows {
		wall, pairs, err := m.Between(row.From, row.To)
		if errors.Is(err, ErrNoPair) {
			continue
		} else if err != nil {
			return nil, err
		}
		laps = append(laps, Lap{row.Label, wall, pairs})
		accounted += wall
	}
	wall, pairs, err := m.Between(total.From, total.To)
	if total == (Interval{}) || errors.Is(err, ErrNoPair) {
		return laps, nil
	} else if err != nil {
		return nil, err
	}
	overhead := Lap{Label: "overhead", Wall: wall - accounted}
	return append(laps, overhead, Lap{cmp.Or(total.Label, "total"), wall, pairs}), nil
}
