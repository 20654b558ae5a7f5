package input

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

func isZip(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte("PK\x03\x04")) }

// readZip reads the one trace in an archive, which may hold other files too.
func (o *opener) readZip(in io.Reader, seekable *os.File, layers int) (trace, error) {
	file, size, err := fileOf(in, seekable)
	if err != nil {
		return trace{}, err
	}
	if seekable == nil {
		defer file.Close()
	} else {
		o.packed.done = size
	}
	o.meter.restart(size)
	archive, err := zip.NewReader(&store{File: file, meter: o.meter}, size)
	if err != nil {
		return trace{}, fmt.Errorf("the zip is cut short or damaged: %w", err)
	}
	var found trace
	var name string
	for _, member := range archive.File {
		t, err := o.readMember(member, layers)
		switch {
		case errors.Is(err, ErrNoTrace) || errors.Is(err, errEmpty):
			continue
		case err != nil:
			err = fmt.Errorf("%q in it: %w", member.Name, err)
		case found.source != nil:
			err = fmt.Errorf("the zip holds several traces, such as %q and %q: unpack it, and name them", name, member.Name)
		}
		if err != nil {
			t.closeCopy()
			found.closeCopy()
			return trace{}, err
		}
		found, name = t, member.Name
	}
	if found.source == nil {
		return trace{}, fmt.Errorf("%w: no file in the zip is one", ErrNoTrace)
	}
	return found, nil
}

func (o *opener) readMember(member *zip.File, layers int) (trace, error) {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return trace{}, errors.New("it is encrypted: unpack it first")
	}
	r, err := member.Open()
	if err != nil {
		return trace{}, fmt.Errorf("%w: unpack it first", err)
	}
	defer r.Close()
	notes := o.notes
	t, err := o.read(&unpacker{opener: o, format: "zip", from: r}, nil, layers+1)
	if err != nil {
		o.notes, o.cut = notes, false // they are not of the trace
	}
	return t, err
}
