package instrument

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/cmd/internal/instrument/wrap"
)

func TestPatterns(t *testing.T) {
	bbolt := identity{ImportPath: "go.etcd.io/bbolt"}
	yaml := identity{ImportPath: "gopkg.in/yaml.v3"}
	http := identity{ImportPath: "net/http", Standard: true}
	tool := identity{ImportPath: "example.com/tool", Name: "main"}
	for _, c := range []struct {
		pattern  string
		pkg      identity
		function string
		want     wrap.Choice
	}{
		{"go.etcd.io/bbolt", bbolt, "Open", wrap.UnlessSmall},
		{"go.etcd.io/...", bbolt, "Open", wrap.UnlessSmall},
		{"bbolt", bbolt, "(*DB).mmap", wrap.UnlessSmall},
		{"bbolt.(*DB).mmap", bbolt, "(*DB).mmap", wrap.Always},
		{"bbolt.(*DB).*", bbolt, "(*DB).mmap", wrap.UnlessSmall},
		{"bbolt.(*DB).*", bbolt, "(*FakeDB).mmap", wrap.Leave},
		{"bbolt.*.Close", bbolt, "(*Tx).Close", wrap.UnlessSmall},
		{"bolt", bbolt, "Open", wrap.Leave},
		{"gopkg.in/yaml.v3", yaml, "Marshal", wrap.UnlessSmall},
		{"yaml.v3.Marshal", yaml, "Marshal", wrap.Always},
		{"net", http, "Get", wrap.Leave},
		{"net/...", http, "Get", wrap.UnlessSmall},
		{"net/http/...", http, "Get", wrap.UnlessSmall},
		{"net/....Get*", http, "Get", wrap.UnlessSmall},
		{"std", http, "Get", wrap.UnlessSmall},
		{"std", tool, "main", wrap.Leave},
		{"all", tool, "main", wrap.UnlessSmall},
		{"main.Map[...]", tool, "Map", wrap.Always},
		{"main.parse*", tool, "print", wrap.Leave},
	} {
		got := chooser(c.pkg.selected([]string{c.pattern}))(c.function)
		assert.Equal(t, c.want, got, "%s on %s.%s", c.pattern, c.pkg.ImportPath, c.function)
	}
}

func TestWhatCanBeWrapped(t *testing.T) {
	for path, want := range map[string]bool{"runtime/pprof": false, "sync/atomic": false, "syscall": false, "os": true} {
		assert.Equal(t, want, identity{ImportPath: path, Standard: true}.canWrap(), path)
	}
	for path, want := range map[string]bool{recorderPath: false, module + "/examples/lua": true, "sync.example/x": true} {
		assert.Equal(t, want, identity{ImportPath: path}.canWrap(), path)
	}
}
