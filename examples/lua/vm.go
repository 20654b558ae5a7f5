package main

import (
	"bytes"
	"hash/crc32"
	"time"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// A vm is a Lua state whose phases, host calls and coroutines are recorded.
type vm struct {
	state  *lua.LState
	track  *timing.Track
	config config

	// The main Lua thread has no entry, and nil is the track's main stack.
	coroutines map[*lua.LState]*timing.Coroutine
}

func newVM(t *timing.Track, c config) *vm {
	defer t.Begin("setup").End()
	l := lua.NewState()
	v := &vm{state: l, track: t, config: c, coroutines: map[*lua.LState]*timing.Coroutine{}}
	host := l.SetFuncs(l.NewTable(), map[string]lua.LGFunction{
		"begin":    v.begin,
		"checksum": v.checksum,
		"flush":    v.flush,
	})
	host.RawSetString("extra_cpu", lua.LNumber(c.extraCPU))
	l.SetGlobal("host", host)

	coroutine := l.GetGlobal("coroutine")
	resume := l.GetField(coroutine, "resume").(*lua.LFunction).GFunction
	l.SetField(coroutine, "resume", l.NewFunction(v.switching(resume)))
	return v
}

// exec takes one program through the VM's three phases.
func (v *vm) exec(name string, source []byte) error {
	// On an error, this End also ends the phase that failed.
	defer v.track.Begin(name, labels.Int("bytes", len(source))).End()

	phase := v.track.Begin("parse")
	chunk, err := parse.Parse(bytes.NewReader(source), name)
	if err != nil {
		return err
	}
	phase = phase.Next("compile", labels.Int("statements", len(chunk)))
	proto, err := lua.Compile(chunk, name)
	if err != nil {
		return err
	}
	v.track.Mark("compiled")
	phase = phase.Next("run", labels.Int("instructions", len(proto.Code)))
	v.state.Push(v.state.NewFunctionFromProto(proto))
	err = v.state.PCall(0, 0, nil)
	phase.End()
	v.track.Mark("finished")
	return err
}

// begin is host.begin(name [, key, value]...). It returns the function that
// ends the span.
func (v *vm) begin(l *lua.LState) int {
	var attrs []labels.Attr
	for i := 2; i < l.GetTop(); i += 2 {
		key, value := l.CheckString(i), l.Get(i+1)
		if n, ok := value.(lua.LNumber); ok && n == lua.LNumber(int64(n)) {
			attrs = append(attrs, labels.Int64(key, int64(n)))
		} else {
			attrs = append(attrs, labels.String(key, value.String()))
		}
	}
	span := v.track.Begin(l.CheckString(1), attrs...)
	l.Push(l.NewFunction(func(*lua.LState) int {
		span.End()
		return 0
	}))
	return 1
}

// checksum is host.checksum(text), a host call that computes.
func (v *vm) checksum(l *lua.LState) int {
	text := l.CheckString(1)
	defer v.track.Begin("checksum", labels.Int("bytes", len(text))).End()
	l.Push(lua.LNumber(crc32.ChecksumIEEE([]byte(text))))
	return 1
}

// flush is host.flush(), a host call that waits as for a disk.
func (v *vm) flush(*lua.LState) int {
	defer v.track.Begin("flush").End()
	time.Sleep(10*time.Millisecond + v.config.extraSleep)
	return 0
}

// switching wraps coroutine.resume, so that each Lua coroutine has a label
// stack of its own and CPU time goes only to the one that runs.
func (v *vm) switching(resume lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		thread := l.CheckThread(1)
		if v.coroutines[thread] == nil {
			v.coroutines[thread] = v.track.Coroutine("lua coroutine")
		}
		v.track.Switch(v.coroutines[thread])
		defer func() {
			v.track.Switch(v.coroutines[l])
			if thread.Dead {
				v.coroutines[thread].Close()
				delete(v.coroutines, thread)
			}
		}()
		return resume(l)
	}
}
