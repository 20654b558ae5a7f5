package html

import (
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/timingview/timingview/labels"
)

// A Snapshot is a trace as it was when it was opened.
type Snapshot struct {
	Source labels.Source
	Options

	// Outdated reports whether opening the trace again may give something else. It
	// must be quick. If it is nil, the trace never changes.
	Outdated func() bool
	// Close, if not nil, is called once the source is no longer used.
	Close func()
}

// Several tabs may each show a snapshot of their own. So many are kept, if their
// timelines fit in one's budget, and so many moments.
const (
	maxReadings = 4
	maxMoments  = 16
)

// A reading is the page of one snapshot. It never changes, and a request for a part of
// the page names it, so that no tab can mix two.
type reading struct {
	*page
	Snapshot
	id        string
	recording [16]byte
	since     string // the id of its moment, if it has one
	taken     time.Time
	growing   bool // it was outdated at once

	replaying sync.Mutex
	closed    bool
}

func (r *reading) outdated() bool { return r.Outdated != nil && r.Outdated() }

// errGone tells a page to start again from a newer reading.
var errGone = errors.New("this reading of the trace is gone")

// label returns errGone if the trace is no longer there to replay.
func (r *reading) label(name int32) (*label, error) {
	r.replaying.Lock()
	defer r.replaying.Unlock()
	if r.closed {
		return nil, errGone
	}
	found, err := r.describe([]int32{name})
	// A growing trace is always outdated, so that cannot explain every error.
	if err != nil && r.outdated() && (!r.growing || errors.Is(err, errChanged)) {
		return nil, errGone
	}
	return found[name], err
}

func (r *reading) close() {
	r.replaying.Lock()
	defer r.replaying.Unlock()
	r.closed = true
	if r.Close != nil {
		r.Close()
	}
}

// size is about the memory that r takes, in bars.
func (r *reading) size() int {
	const barsForNode = 16
	return r.timeline.bars + barsForNode*(len(r.overview.Nodes.Name)+len(r.rows))
}

// A follower reads a trace again on request, and keeps the latest readings.
type follower struct {
	open func() (Snapshot, error)

	opening sync.Mutex // is held for all of a reading, and guards what follows
	moments []namedMoment
	stopped bool

	listing  sync.Mutex
	readings []*reading // the newest last
}

type namedMoment struct {
	*moment
	id string
}

// find returns a reading that is still kept, or nil. No id means the newest.
func (f *follower) find(id string) *reading {
	return f.newest(func(r *reading) bool { return id == "" || r.id == id })
}

func (f *follower) newest(fits func(*reading) bool) *reading {
	f.listing.Lock()
	defer f.listing.Unlock()
	for _, r := range slices.Backward(f.readings) {
		if fits(r) {
			return r
		}
	}
	return nil
}

// sinceNow stands for the id of a moment that is yet to be taken.
const sinceNow = "now"

// refresh returns the trace as it is now, since a moment if there is one of that id in
// the same recording.
func (f *follower) refresh(since string) (*reading, error) {
	f.opening.Lock()
	defer f.opening.Unlock()
	if f.stopped {
		return nil, errors.New("the server is stopping")
	}
	var from namedMoment
	if i := slices.IndexFunc(f.moments, func(m namedMoment) bool { return m.id == since }); i >= 0 {
		from = f.moments[i]
	}
	last := f.newest(func(r *reading) bool { return r.since == from.id })
	if last != nil && (last.Outdated == nil || since != sinceNow && !last.Outdated()) {
		return last, nil
	}
	r := &reading{id: rand.Text(), taken: time.Now()}
	var err error
	if r.Snapshot, err = f.open(); err != nil {
		return nil, err
	}
	r.recording, r.growing = r.Source.Info().ID, r.outdated()
	if since == sinceNow {
		from, err = f.takeMoment(r.Source)
	} else if from.moment != nil && from.recording != r.recording {
		from = namedMoment{}
	}
	if err == nil {
		r.since = from.id
		r.page, err = read(r.Source, r.Options, serverBudget, from.moment)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	f.keep(r)
	return r, nil
}

func (f *follower) takeMoment(src labels.Source) (namedMoment, error) {
	m, err := latestMoment(src)
	if err != nil {
		return namedMoment{}, err
	}
	named := namedMoment{m, rand.Text()[:8]}
	f.moments = append(slices.Clone(f.moments[max(len(f.moments)-maxMoments+1, 0):]), named)
	return named, nil
}

// keep adds a reading, and closes the oldest for which there is no room.
func (f *follower) keep(r *reading) {
	f.listing.Lock()
	all, first, size := append(f.readings, r), len(f.readings), r.size()
	for first > 0 && len(all)-first < maxReadings && size+all[first-1].size() <= serverBudget.bars {
		first--
		size += all[first].size()
	}
	f.readings = slices.Clone(all[first:])
	f.listing.Unlock()
	for _, old := range all[:first] {
		old.close()
	}
}

func (f *follower) stop() {
	f.opening.Lock()
	defer f.opening.Unlock()
	f.listing.Lock()
	defer f.listing.Unlock()
	for _, r := range f.readings {
		r.close()
	}
	f.readings, f.stopped = nil, true
}
