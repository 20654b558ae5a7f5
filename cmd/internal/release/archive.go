package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// stamp is the time of every file in an archive, so that a release can be repeated.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// archive returns the name and the data of the target's archive, which holds one folder.
func (t target) archive() (string, []byte, error) {
	scratch, err := os.MkdirTemp("", "timingview-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	files, err := t.build(scratch)
	if err != nil {
		return "", nil, err
	}
	var out bytes.Buffer
	var p packer = newTarPacker(&out)
	extension := ".tar.gz"
	if t.goos == "windows" {
		p, extension = zipPacker{zip.NewWriter(&out)}, ".zip"
	}
	folder := strings.Join([]string{"timingview", t.version, t.goos, t.goarch}, "_")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data, err := os.ReadFile(files[name])
		if err != nil {
			return "", nil, err
		}
		mode := fs.FileMode(0o644)
		if name == t.program() {
			mode = 0o755
		}
		if err := p.add(folder+"/"+name, mode, data); err != nil {
			return "", nil, err
		}
	}
	err = p.Close()
	return folder + extension, out.Bytes(), err
}

type packer interface {
	add(name string, mode fs.FileMode, data []byte) error
	io.Closer
}

type tarPacker struct {
	tar  *tar.Writer
	gzip *gzip.Writer
}

func newTarPacker(w io.Writer) tarPacker {
	z := gzip.NewWriter(w)
	return tarPacker{tar.NewWriter(z), z}
}

func (p tarPacker) add(name string, mode fs.FileMode, data []byte) error {
	err := p.tar.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: int64(len(data)), ModTime: stamp})
	if err == nil {
		_, err = p.tar.Write(data)
	}
	return err
}

func (p tarPacker) Close() error { return errors.Join(p.tar.Close(), p.gzip.Close()) }

type zipPacker struct{ *zip.Writer }

func (p zipPacker) add(name string, mode fs.FileMode, data []byte) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: stamp}
	header.SetMode(mode)
	w, err := p.CreateHeader(header)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
