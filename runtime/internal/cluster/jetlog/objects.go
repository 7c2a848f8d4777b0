package jetlog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	chunkBytes = 512 << 10
	// chunkTime bounds the wait for one chunk's acknowledgement, which never comes if the stream's leader is lost.
	chunkTime = 10 * time.Second
)

func (n Names) objects() string           { return "OBJ_" + n.checkpoints() }
func (n Names) chunks(name string) string { return "$O." + n.checkpoints() + ".C." + name }

func (n Names) description(name string) string {
	return "$O." + n.checkpoints() + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}

// put writes an object in the object store's own form, with its name in the subject of its chunks. The client's Put
// draws that subject at random, so nobody could tell the chunks that a crash has left from those of an upload under way.
func (l *Log) put(ctx context.Context, name string, from io.Reader) (size uint64, err error) {
	info := jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: l.Names.checkpoints(), NUID: name}
	digest, chunk := sha256.New(), &bytes.Buffer{}
	for ; ; chunk.Reset() {
		n, err := io.Copy(io.MultiWriter(chunk, digest), io.LimitReader(from, int64(min(chunkBytes, l.PieceBytes()))))
		if err != nil {
			return 0, err
		} else if n == 0 {
			break
		} else if err := l.publish(ctx, l.Names.chunks(name), chunk.Bytes()); err != nil {
			return 0, err
		}
		info.Size, info.Chunks = info.Size+uint64(n), info.Chunks+1
	}
	info.Digest = jetstream.GetObjectDigestValue(digest)
	description, err := json.Marshal(info)
	if err != nil {
		return 0, err
	}
	return info.Size, l.publish(ctx, l.Names.description(name), description)
}

func (l *Log) publish(ctx context.Context, subject string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, chunkTime)
	defer cancel()
	_, err := l.js.Publish(ctx, subject, data)
	return err
}

// objectNames lists the objects that have any chunk.
func (l *Log) objectNames(ctx context.Context) (names []string, err error) {
	stream, err := l.js.Stream(ctx, l.Names.objects())
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(l.Names.chunks("*")))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		names = append(names, strings.TrimPrefix(subject, l.Names.chunks("")))
	}
	return names, nil
}

// delete takes the chunks last, so that an object that is half deleted is still listed. It leaves no marker, since no name is used again.
func (l *Log) delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, chunkTime)
	defer cancel()
	stream, err := l.js.Stream(ctx, l.Names.objects())
	for _, subject := range []string{l.Names.description(name), l.Names.chunks(name)} {
		if err == nil {
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
	}
	return err
}
