package chrometrace

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var number = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,2})?$`)

func FuzzNanoseconds(f *testing.F) {
	for _, seed := range strings.Fields(`0 7 1.5 1.25 1.125 1.0005 1.00049 -1.0005 0.67799999996 1e3 15E-4 1e-9 0e99
		1798857068980322.2 999999999999999.999 4611686018427387.903 4611686018427387.9035 1e16 007`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := nanoseconds([]byte(text))
		if !number.MatchString(text) {
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Int).SetString(exact.Mul(exact, big.NewRat(1000, 1)).FloatString(0), 10)
		require.Equal(t, want.CmpAbs(big.NewInt(maxTime)) <= 0, ok)
		if ok {
			require.Equal(t, want.Int64(), got)
		}
	})
}

// On valid JSON the scanner agrees with encoding/json, whatever its windows.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{`"a\\"`, `"\ud83d\ude00\ud83d\u0041\/\b"`, `{"a":["]",{"b":"\""}]}`, `-1.5e+3`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			return
		}
		s := scanner{src: iotest.OneByteReader(strings.NewReader(text)), buf: make([]byte, 0, 1)}
		value := s.value()
		require.Equal(t, strings.TrimSpace(text), string(value))
		var want string
		if json.Unmarshal(value, &want) == nil {
			assert.Equal(t, want, unquote(value))
		}
	})
}
