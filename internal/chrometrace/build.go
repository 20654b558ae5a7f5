package chrometrace

import (
	"bytes"
	"hash/maphash"
	"strings"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// maxEvents keeps an eventID from wrapping.
const maxEvents = 1<<31 - 1

// A builder fills a Trace from records. It holds what only reading needs.
type builder struct {
	*Trace
	options Options

	labelIDs  map[string]uint32 // by the JSON text of name and category
	threadIDs map[string]*thread
	processes map[string]string // names by pid
	ownPaths  map[int64]labels.PathID
	async     asyncList

	// escaped has the JSON text of the names with a backslash, by label, and rawNames
	// says that one of them shows the writer not to escape.
	escaped  map[uint32]string
	rawNames bool

	// These count the spans that overlap by rounding, and by label those that do by more.
	rounded  int64
	overlaps column[int64]

	// first is the earliest time of any event. last is the latest of any B, E or
	// X, and lastAsync of any b or e.
	first, last, lastAsync int64
	// epoch is the Unix time of ts 0, if the file gives it.
	epoch int64

	key           []byte
	list, metrics labels.Attrs
	lastThread    *thread
	pairer        pairer
	nester        nester
	merging       []eventID
}

func newBuilder(o Options) *builder {
	return &builder{
		Trace:     &Trace{info: labels.Info{Paths: labels.NewPaths(), Format: "Chrome Trace Event JSON"}, notes: notes.List{Names: namesPerNote}},
		options:   o,
		labelIDs:  map[string]uint32{},
		threadIDs: map[string]*thread{},
		processes: map[string]string{},
		ownPaths:  map[int64]labels.PathID{},
		async:     asyncList{seed: maphash.MakeSeed(), numbers: map[uint64]uint32{}},
		escaped:   map[uint32]string{},
		first:     maxTime,
		last:      -maxTime,
		lastAsync: -maxTime,
	}
}

// namesPerNote is how many labels are named for one kind of repair. The rest are
// counted together: go build alone overlaps hundreds.
const namesPerNote = 5

func (b *builder) note(k notes.Kind, name string, count int64) { b.notes.Add(k.Note(name, count)) }

// add takes the next event. It fails if that passes a limit.
func (b *builder) add(r *record) error {
	if len(r.own) > 0 && b.exported {
		switch r.phase {
		case 'C':
			b.addOwnGauge(r)
			return nil
		case 'i':
			b.addOwnTotals(r)
			return nil
		}
	}
	switch r.phase {
	case 'X':
		return b.addComplete(r)
	case 'B', 'b':
		return b.addEvent(r, begin, 0, r.tts)
	case 'E', 'e':
		return b.addEvent(r, finish, 0, r.tts)
	case 'i', 'I', 'R', 'n':
		return b.addEvent(r, mark, 0, optional{})
	case 'M':
		b.addMetadata(r)
	default:
		b.note(noteOtherKind, phaseName(r.phase), 1)
	}
	return nil
}

// finish puts all events in order, once the file has been read.
func (b *builder) finish() (err error) {
	b.keepBackslashes()
	for _, th := range b.threads {
		th.events, err = b.arrange(th.events, b.last)
		if err != nil {
			return err
		}
	}
	if err := b.arrangeAsync(); err != nil {
		return err
	}
	b.noteOverlaps()
	b.renameAsync()
	b.describe()
	return nil
}

func phaseName(phase byte) string {
	switch phase {
	case 'C':
		return "counter"
	case 's', 't', 'f':
		return "flow"
	case 'S', 'T', 'p', 'F':
		return "legacy async"
	case 'P':
		return "sample"
	case 'N', 'O', 'D':
		return "object"
	case 'V', 'v':
		return "memory dump"
	}
	return "phase " + string(rune(phase))
}

func (b *builder) addComplete(r *record) error {
	dur, ok := r.dur.get()
	switch {
	case !ok:
		b.drop(r, noteNoDur)
	case dur < 0:
		b.drop(r, noteNegativeDur)
	case isClangTotal(r):
		b.note(noteClangTotal, "", 1)
	default:
		return b.addEvent(r, complete, dur, r.tdur)
	}
	return nil
}

func isClangTotal(r *record) bool {
	return r.ts == some(0) && bytes.HasPrefix(r.name, []byte(`"Total `)) && field(r.args, "avg ms") != nil
}

func (b *builder) drop(r *record, why notes.Kind) {
	l := b.label(r)
	b.note(why, b.labels[l].name, 1)
}

func (b *builder) addEvent(r *record, k kind, dur int64, cpu optional) (err error) {
	ts, ok := r.ts.get()
	if !ok || ts+dur > maxTime {
		b.drop(r, noteNoTime)
		return nil
	}
	id := b.events.add(event{start: ts, end: ts + dur, label: b.label(r), kind: k})
	b.first = min(b.first, ts)
	var th *thread
	if r.phase == 'b' || r.phase == 'e' {
		b.lastAsync = max(b.lastAsync, ts)
		if !b.exported {
			cpu = optional{} // the two ends may be on different threads
		}
		th, err = b.addAsync(id, r)
	} else {
		if k != mark {
			b.last = max(b.last, ts+dur)
		}
		th = b.thread(r)
		th.events = appendID(th.events, id)
		th.unended += k.opens()
		if len(th.events) > maxDepth {
			err = b.watchDepth(th, b.events.at(id))
		}
	}
	b.cpu.set(id, cpu)
	if k == mark || err != nil {
		return err
	}
	if b.exported {
		b.addOwnFields(id, th, r)
	}
	if len(r.args) > len(`{}`) && !b.options.SkipAttrs {
		var whole bool
		b.list, whole = appendArgs(b.list[:0], r.args, "", 1)
		b.setArgs(id, b.list, whole)
	}
	return nil
}

func (b *builder) setArgs(id eventID, list labels.Attrs, whole bool) {
	b.args.set(id, b.attrs.add(list))
	if !whole {
		b.events.at(id).flags |= labels.Clipped
	}
}

func (b *builder) label(r *record) uint32 {
	b.key = append(append(append(b.key[:0], r.name...), ','), r.category...)
	id, ok := b.labelIDs[string(b.key)]
	if !ok {
		id = uint32(len(b.labels))
		key := string(b.key)
		b.labelIDs[key] = id
		b.labels = append(b.labels, label{textIn(key[:len(r.name)], r.name), unquote(r.category)})
		if bytes.IndexByte(r.name, '\\') >= 0 && r.name[0] == '"' {
			b.escaped[id] = key[1 : len(r.name)-1]
			b.rawNames = b.rawNames || hasBadEscape(r.name)
		}
	}
	return id
}

// keepBackslashes reads names again if their writer does not escape. By itself,
// torch\nn\functional.py is valid JSON, with a line break and a form feed in it.
func (b *builder) keepBackslashes() {
	if !b.rawNames {
		return
	}
	for id, text := range b.escaped {
		if !strings.Contains(text, `\\`) {
			b.labels[id].name = decode([]byte(text), quoteEscapes)
		}
	}
	b.note(noteRawNames, "", 0)
}

// textIn is unquote for a value that is also at hand as a string, whose memory
// it shares if it can.
func textIn(same string, value []byte) string {
	text := unquote(value)
	if len(same) == len(text)+2 && same[1:len(same)-1] == text {
		return same[1 : len(same)-1]
	}
	return text
}

// identity returns a pid or tid in one spelling. Ids stay text, since they may
// be strings, or numbers of any size.
func identity(text, absent []byte) []byte {
	switch n := len(text); {
	case n == 0 || text[0] == 'n':
		return absent
	case n > 2 && text[n-2] == '.' && text[n-1] == '0':
		return text[:n-2]
	}
	return text
}

var noPID = []byte("0")

func (b *builder) thread(r *record) *thread {
	pid := identity(r.pid, noPID)
	tid := identity(r.tid, pid)
	if th := b.lastThread; th == nil || th.tid != string(tid) || th.pid != string(pid) {
		b.lastThread = b.findThread(pid, ',', tid)
	}
	return b.lastThread
}

func (b *builder) findThread(pid []byte, separator byte, tid []byte) *thread {
	b.key = append(append(append(b.key[:0], pid...), separator), tid...)
	th := b.threadIDs[string(b.key)]
	if th == nil {
		key := string(b.key)
		th = &thread{pid: key[:len(pid)], tid: key[len(pid)+1:], index: uint32(len(b.threads))}
		b.threadIDs[key] = th
		b.threads = append(b.threads, th)
	}
	return th
}

func (b *builder) addMetadata(r *record) {
	name := unquote(field(r.args, "name"))
	switch unquote(r.name) {
	case "thread_name":
		b.thread(r).name = name
	case "process_name":
		b.processes[string(identity(r.pid, noPID))] = name
	default:
		b.addOwnMetadata(r, name)
	}
}

func (b *builder) setEpoch(nanoseconds []byte) {
	if ns, ok := integer(nanoseconds); ok && 0 < ns && ns <= maxTime {
		b.epoch = ns
	}
}
