package jetlog_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

const victim = "nats0"

// damage flips a bit of a text in the victim's replica of the log. Without its index, as after a crash,
// the server reads its files again, and drops the rest of the damaged one.
func (f *fixture) damage(servers *natstest.Servers, text []byte) {
	dir := servers.Stop(f.t, victim)
	files, err := filepath.Glob(filepath.Join(dir, "jetstream", "*", "streams", f.names.Log(), "msgs", "*.blk"))
	f.NoError(err)
	f.Greater(len(files), 1, "the end of the last file would be fetched again")
	data, err := os.ReadFile(files[0])
	f.NoError(err)
	data[bytes.Index(data, text)] ^= 1
	f.NoError(os.WriteFile(files[0], data, 0o600))
	f.NoError(os.Remove(filepath.Join(filepath.Dir(files[0]), "index.db")))
	servers.Restart(f.t, victim)
}

// elect has the victim lead the log.
func (f *fixture) elect(log *jetlog.Log) {
	for {
		ctx, cancel := context.WithTimeout(f.ctx, time.Second)
		info, err := log.Info(ctx, f.names.Log())
		if err == nil && info.Cluster.Leader == victim {
			cancel()
			return
		}
		prefer := server.JSApiLeaderStepdownRequest{Placement: &server.Placement{Preferred: victim}}
		_ = jetlog.Request(ctx, log.Conn, "$JS.API.STREAM.LEADER.STEPDOWN."+f.names.Log(), prefer, &struct{}{}) // The next round checks.
		cancel()
		f.True(jetlog.Sleep(f.ctx, 200*time.Millisecond), "%s did not become the leader", victim)
	}
}

// loseLast writes two entries, and has a replica lead that has lost the second.
func (f *fixture) loseLast(servers *natstest.Servers) (log *jetlog.Log, first, last jetlog.Record) {
	log = f.open()
	first = f.append(log, jetlog.Record{}, 1)
	e := after(first, 1)
	e.Data = []byte("acknowledged")
	last, err := log.Append(f.ctx, 0, e)
	f.NoError(err)
	var filler jetlog.Record
	for range 10 {
		filler, err = log.Append(f.ctx, 1, &storepb.Entry{PreviousSeq: filler.Seq, Data: make([]byte, 900<<10)})
		f.NoError(err)
	}
	f.elect(log) // So it has every entry.
	f.damage(servers, e.Data)
	f.elect(log)
	return log, first, last
}

func damagedLeader(f *fixture, servers *natstest.Servers) {
	log, _, last := f.loseLast(servers)
	f.append(log, last, 1)
}

func damagedLeaderAndStaleWriter(f *fixture, servers *natstest.Servers) {
	log, first, last := f.loseLast(servers)
	_, err := f.open().Append(f.ctx, 0, after(first, 2))
	f.ErrorIs(err, jetlog.ErrFenced)
	next := f.append(log, last, 1)
	f.elect(log)
	f.append(f.open(), next, 2) // What it has lost is now of no account.
}
