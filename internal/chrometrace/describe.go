package chrometrace

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/timingview/timingview/labels"
)

// minEpoch is the smallest timestamp taken for a calendar time: September 2001.
// No machine has been up for that long.
const minEpoch = 1e18

// describe names the tracks and fills in Info, which needs the whole file:
// metadata may come last.
func (b *builder) describe() {
	b.threads = slices.DeleteFunc(b.threads, func(th *thread) bool { return len(th.events) == 0 })
	b.withCategory = !b.options.SkipAttrs && !b.exported

	pids := map[string]bool{}
	for _, th := range b.threads {
		if th.pid != "" {
			pids[th.pid] = true
		}
	}
	for i, th := range b.threads {
		track := labels.Track{ID: uint64(2*i + 1), Name: th.title(), Loose: th.loose}
		if len(pids) > 1 && th.pid != "" && !b.exported {
			track.Name = cmp.Or(b.processes[th.pid], idText("process ", th.pid)) + ": " + track.Name
		}
		if tid, err := strconv.ParseInt(th.tid, 10, 64); err == nil && !th.async {
			track.Thread = tid
		}
		th.track = &track
		if len(pids) == 1 && th.pid != "" {
			b.info.Program = b.processes[th.pid]
			if pid, err := strconv.Atoi(th.pid); err == nil {
				b.info.PID = pid
			}
		}
	}

	if b.first != maxTime && (!b.exported || b.first < 0) {
		b.origin = b.first
	}
	switch {
	case b.origin >= minEpoch:
		b.info.Start = time.Unix(0, b.origin)
	case b.epoch > 0:
		b.info.Start = time.Unix(0, b.epoch+b.origin)
	}
	b.info.WallClock = "ts"
	if len(b.cpu.chunks) > 0 {
		b.info.CPUClock = "tts"
	}
}

func (th *thread) title() string {
	if !th.async {
		return cmp.Or(th.name, idText("thread ", th.tid))
	}
	if category := unquote([]byte(th.tid)); category != "" {
		return category + asyncSuffix
	}
	return "async"
}

// idText returns an id that is a string as it is, and a number after a word.
func idText(word, id string) string { return cmp.Or(unquote([]byte(id)), word+id) }
