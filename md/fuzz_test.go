package md

import (
	"bufio"
	"bytes"
	"io"
	"testing"
)

// fuzzFormat feeds any bytes to a format's readers. They may refuse them, but not panic, hang, or
// make more of them than they can hold.
func fuzzFormat(f *testing.F, extension string) {
	format := formats[extension]
	f.Fuzz(func(t *testing.T, data []byte) {
		open := func() *source { return &source{Reader: bufio.NewReader(bytes.NewReader(data))} }
		if format.topology != nil {
			if top, err := format.topology(open()); err == nil && len(top.Atoms) > len(data) {
				t.Fatalf("%d atoms came from %d bytes", len(top.Atoms), len(data))
			}
		}
		if format.decoder == nil {
			return
		}
		d, err := format.decoder(open())
		if own, ok := d.(io.Closer); ok {
			defer own.Close()
		}
		var frame Frame
		for frames := 0; err == nil; frames++ {
			if err = d.next(&frame); frames > len(data) || cap(frame.XYZ) > 32*len(data)+64 {
				t.Fatalf("%d frames of %d coordinates came from %d bytes", frames, cap(frame.XYZ), len(data))
			}
		}
	})
}
