package journal

import "github.com/cockroachdb/pebble/v2/vfs"

const (
	walCategory vfs.DiskWriteCategory = "pebble-wal"
	maxZeros                          = 1 << 20
)

// zeroed writes zeros ahead of the end of Pebble's log. An fsync that makes a file longer must store its size too, and takes half
// as long again. Pebble avoids that by reusing old logs, but a quiet node can run for days before it has one. Zeros read as a log's end.
type zeroed struct{ vfs.FS }

func (z zeroed) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := z.FS.Create(name, category)
	if err != nil || category != walCategory {
		return file, err
	}
	return &zeroedFile{File: file}, nil
}

func (z zeroed) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	info, err := z.Stat(old)
	if err != nil {
		return nil, err
	}
	size := info.Size()
	file, err := z.FS.ReuseForWrite(old, name, category)
	return &zeroedFile{File: file, size: size}, err
}

type zeroedFile struct {
	vfs.File
	written, size int64
}

func (f *zeroedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if f.written += int64(n); err == nil && f.written > f.size {
		zeros := make([]byte, min(f.written, maxZeros))
		_, err = f.WriteAt(zeros, f.written)
		f.size = f.written + int64(len(zeros))
	}
	return n, err
}
