package tree

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
)

// manyMarks folds the marks that round makes until there are more than a fold keeps,
// and does the same with a fold that keeps all.
func manyMarks(round func(i int, mark func(track uint64, name string, time int64))) (bounded *Fold, whole *Tree) {
	bounded, all := new(Fold), &Fold{AllMarks: true}
	track, detail, made := new(labels.Track), new(labels.Mark), 0
	for i := 0; made < maxMarks+2*maxPending; i++ {
		round(i, func(id uint64, name string, time int64) {
			track.ID, detail.Name = id, name
			e := labels.Event{Track: track, Time: time, Detail: detail}
			bounded.Event(e)
			all.Event(e)
			made++
		})
	}
	return bounded, all.Finish(labels.Info{})
}

// skipOutsideCI is for the tests that need millions of marks.
func skipOutsideCI(t *testing.T) {
	if os.Getenv("TIMINGVIEW_CI") == "" {
		t.Skip("long: set TIMINGVIEW_CI")
	}
}

func TestMarksPairPastTheCap(t *testing.T) {
	skipOutsideCI(t)
	type marker = func(uint64, string, int64)
	rng := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		round         func(int, marker)
		known, unsure []string // pairs of names, a letter each
	}{
		"loops on two tracks": {func(i int, mark marker) {
			track, now := uint64(i/1000%2), int64(i)*1000
			if i == 0 {
				mark(track, "S", 0)
				mark(track, "R", 5)
			}
			mark(track, "a", now+10)
			for j := range 1 + rng.Int64N(3) {
				mark(track, "i", now+20+j)
			}
			mark(track, "b", now+100+rng.Int64N(800))
		}, []string{"ab", "ba", "aa", "ib", "SR"}, []string{"Sa"}},
		"a track for each request": {func(i int, mark marker) {
			for j := range int64(4) {
				mark(uint64(i), "a", int64(i)*100+10*j)
				if i%1000 != 0 {
					mark(uint64(i), "b", int64(i)*100+10*j+rng.Int64N(10))
				}
			}
		}, []string{"ab"}, nil},
		"across tracks, in chunks": {func(i int, mark marker) {
			for j := range int64(5000) {
				mark(2, "b", (int64(i)*5000+j)*100+rng.Int64N(100))
			}
			for j := range int64(5000) {
				mark(1, "a", (int64(i)*5000+j)*100)
			}
		}, []string{"ab", "ba"}, nil},
		"a backlog that is worked off late": {func(i int, mark marker) {
			mark(1, string("ab"[i/10_000%2]), int64(i))
		}, []string{"aa"}, []string{"ab"}},
	} {
		bounded, whole := manyMarks(c.round)
		size := 0
		for _, b := range bounded.marks.blocks {
			size += cap(b)
		}
		assert.Less(t, size, 64<<10, name)
		got := bounded.Clone().Finish(labels.Info{})
		assert.Equal(t, whole.Marks.Count("a"), got.Marks.Count("a"), name)
		for _, pair := range c.known {
			wantSum, wantPairs, _ := whole.Marks.Between(pair[:1], pair[1:])
			sum, pairs, err := got.Marks.Between(pair[:1], pair[1:])
			require.NoError(t, err, name)
			assert.Equal(t, [2]int64{int64(wantSum), wantPairs}, [2]int64{int64(sum), pairs}, "%s: %s", name, pair)
		}
		for _, pair := range c.unsure {
			_, _, err := got.Marks.Between(pair[:1], pair[1:])
			assert.ErrorContains(t, err, "over 4194304 marks", "%s: %s", name, pair)
		}
	}
}

// Whatever the marks, a pairing agrees with the log or gives no answer.
func TestAPairingIsRightOrUnsure(t *testing.T) {
	answers := 0
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 2))
		tracks, names := 1+rng.IntN(1<<rng.IntN(13)), 1+rng.IntN(4)
		var log markLog
		for i := range 6000 {
			track := rng.IntN(tracks)
			name := rng.IntN(names)
			if seed%3 == 0 {
				name = track % names
			}
			log.add(uint64(track), strconv.Itoa(name), int64(i/2), true)
		}
		p := newPairing(log.names)
		for m := range log.all {
			p.add(m)
		}
		p.pairAcross(len(p.pending))
		for a := range uint32(len(log.names)) {
			for b := range uint32(len(log.names)) {
				if got := p.between(a, b); !got.unsure {
					answers++
					require.Equal(t, log.between(a, b), got, "seed %d", seed)
				}
			}
		}
	}
	assert.Greater(t, answers, 100)
}

func TestAFullLogIsSmallAndWhole(t *testing.T) {
	skipOutsideCI(t)
	var log markLog
	for i := range int64(maxMarks) {
		log.add(1, "ab"[i/(maxMarks/2):][:1], 20*i, false)
	}
	assert.Less(t, len(log.blocks)*markBlockSize, 9<<20)
	marks := log.finish()
	sum, pairs, err := marks.Between("a", "b")
	require.NoError(t, err)
	assert.Equal(t, [2]int64{20 * maxMarks / 2 * maxMarks / 2, maxMarks / 2}, [2]int64{int64(sum), pairs})
}

func TestDroppedMarksAreCounted(t *testing.T) {
	skipOutsideCI(t)
	bounded, _ := manyMarks(func(i int, mark func(uint64, string, int64)) { mark(1, "ra"[min(i, 1):][:1], int64(i)) })
	var copied Fold
	bounded.Replay(&copied)
	got := copied.Finish(labels.Info{})
	assert.Equal(t, []string{"r"}, got.Marks.Names(), "a part of a name's marks would pair wrongly")
	assert.EqualValues(t, maxMarks+2*maxPending-1, got.Notes()[0].Count)
}
