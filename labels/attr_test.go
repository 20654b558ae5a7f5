package labels_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

func pack(attrs ...labels.Attr) labels.Attrs {
	l, _ := labels.Attrs(nil).Append(attrs...)
	return l
}

var everyKind = []labels.Attr{
	labels.String("s", "a\x00\xff"),
	labels.String("", ""),
	labels.Int("i", -7),
	labels.Int64("min", math.MinInt64),
	labels.Float("f", 0.1),
	labels.Float("nan", math.NaN()),
	labels.Bool("yes", true),
	labels.Bool("no", false),
	labels.Duration("d", 1500*time.Millisecond),
}

func TestAttrValues(t *testing.T) {
	var texts []string
	var kinds []labels.Kind
	for _, a := range everyKind {
		texts, kinds = append(texts, a.Text()), append(kinds, a.Kind())
	}
	assert.Equal(t, []string{"a\x00\xff", "", "-7", "-9223372036854775808", "0.1", "NaN", "true", "false", "1.5s"}, texts)
	assert.Equal(t, []labels.Kind{0, 0, 1, 1, 2, 2, 3, 3, 4}, kinds, "kinds are part of the file format")
	assert.InDelta(t, 0.1, labels.Float("", 0.1).Float(), 0)
	assert.EqualValues(t, 1, labels.Bool("", true).Int())
	assert.EqualValues(t, 1000, labels.Duration("", time.Microsecond).Int())
}

func TestAttrsRoundTrip(t *testing.T) {
	l, whole := labels.Attrs(nil).Append(everyKind...)
	assert.True(t, whole)
	assert.LessOrEqual(t, len(l), labels.PackedSize(everyKind...))
	assert.Equal(t, everyKind, slices.Collect(l.All()))
	assert.Zero(t, testing.AllocsPerRun(10, func() { l, _ = l[:0].Append(labels.Int("n", 1), labels.String("s", "v")) }))
	assert.Equal(t, labels.Attrs("\x01\x01n\x02\x00\x01s\x02v"), l)
}

func TestGetFindsTheLast(t *testing.T) {
	l := pack(labels.Int("n", 1), labels.Int("m", 2), labels.Int("n", 3))
	a, ok := l.Get("n")
	assert.True(t, ok)
	assert.Equal(t, labels.Int("n", 3), a)
	_, ok = l.Get("other")
	assert.False(t, ok)
}

func TestLongAttrsAreCutBetweenCharacters(t *testing.T) {
	key, text := strings.Repeat("k", caps.MaxAttrKey), strings.Repeat("t", caps.MaxAttrText)
	for _, c := range []struct{ in, want labels.Attr }{
		{labels.String(key, text), labels.String(key, text)},
		{labels.Int(key+"k", 1), labels.Int(key, 1)},
		{labels.String("k", text+"t"), labels.String("k", text)},
		{labels.String(key[1:]+"é", text[3:]+"😀"), labels.String(key[1:], text[3:])},
	} {
		l, whole := labels.Attrs(nil).Append(c.in)
		assert.Equal(t, c.in == c.want, whole)
		assert.Equal(t, []labels.Attr{c.want}, slices.Collect(l.All()))
	}
}

func TestAttrsPastTheCapAreLeftOut(t *testing.T) {
	big := labels.String("big", strings.Repeat("t", caps.MaxAttrText))
	l, whole := pack(big).Append(big, labels.Int("small", 1))
	assert.False(t, whole)
	assert.Equal(t, []labels.Attr{big, labels.Int("small", 1)}, slices.Collect(l.All()))

	for range caps.MaxAttrBytes {
		l, _ = l.Append(labels.Int64("n", math.MinInt64))
	}
	assert.LessOrEqual(t, len(l), caps.MaxAttrBytes)
}

func TestCutAttrsGiveThoseThatAreWhole(t *testing.T) {
	l := pack(everyKind...)
	whole := 0
	for size := range len(l) + 1 {
		if size == len(pack(everyKind[:whole+1]...)) {
			whole++
		}
		require.Equal(t, everyKind[:whole], slices.AppendSeq([]labels.Attr{}, l[:size].All()))
	}
}

func FuzzAttrs(f *testing.F) {
	f.Add([]byte(pack(everyKind...)))
	f.Add([]byte("\x00\x00\x01"))
	f.Add([]byte("\x00\x00\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte("\x05\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		attrs := slices.Collect(labels.Attrs(data).All())
		for _, a := range attrs {
			require.LessOrEqual(t, a.Kind(), labels.KindDuration)
		}
		if again, whole := labels.Attrs(nil).Append(attrs...); whole {
			require.LessOrEqual(t, len(again), min(len(data), labels.PackedSize(attrs...)))
			require.Equal(t, attrs, slices.Collect(again.All()))
		}
	})
}
