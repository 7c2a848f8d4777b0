package faulttest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/cli"
)

// fillDisk leaves the victim no room until one write has failed, be it Pebble's or JetStream's.
// The node must stop and say why, and go on from its directory.
func (r round) fillDisk() {
	const full = "no space left on device"
	r.victim.mayFail = true
	told := logged(full, r.victim)
	r.await("a write to fail", func() error {
		if r.victim.shrinkDisk(); logged(full, r.victim) == told { // Again and again, since it frees room as it goes.
			return errors.New("none has")
		}
		return nil
	})
	require.NoError(r.tb, syscall.Mount("", r.victim.disk(), "", syscall.MS_REMOUNT, diskSize))
	r.awaitExit(r.victim)
	require.Equal(r.tb, cli.ExitFailed, r.victim.process.ProcessState.ExitCode())
	require.Regexp(r.tb, `(?m)^node: .*`+full, string(r.victim.lastLogLines()))
	r.outlast()
	r.victim.mayFail = false
	r.start(r.victim)
}

// shrinkDisk makes the disk as large as what is on it. It does nothing if that has grown meanwhile.
func (n *node) shrinkDisk() {
	var disk syscall.Statfs_t
	if syscall.Statfs(n.disk(), &disk) == nil {
		_ = syscall.Mount("", n.disk(), "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", disk.Blocks-disk.Bfree))
	}
}

// flipBit damages the largest of the victim's files that match a pattern. It reports whether there is one.
func (r round) flipBit(pattern string) bool {
	files, err := filepath.Glob(filepath.Join(r.victim.dir, pattern))
	require.NoError(r.tb, err)
	if len(files) == 0 {
		return false
	}
	size := func(file string) int64 {
		info, err := os.Stat(file)
		require.NoError(r.tb, err)
		return info.Size()
	}
	file := slices.MaxFunc(files, func(a, b string) int { return cmp.Compare(size(a), size(b)) })
	data, err := os.ReadFile(file)
	require.NoError(r.tb, err)
	bit := r.random.IntN(8 * len(data))
	data[bit/8] ^= 1 << (bit % 8)
	require.NoError(r.tb, os.WriteFile(file, data, 0o600))
	r.tb.Logf("flipped a bit in byte %d of %d of %s", bit/8, len(data), filepath.Base(file))
	return true
}

// flipLogBit damages one replica of the log. Another node is then wiped, so that it reads all that the log has.
func (r round) flipLogBit() {
	r.stop(r.victim) // After a kill, JetStream would write the latest entries again from its Raft log.
	require.True(r.tb, r.flipBit("nats/jetstream/*/streams/baton_log/msgs/*.blk"))
	r.start(r.victim)
	r.awaitWhole()
	wipeAndRestart(r.cluster, r.others(r.victim)[0])
}

// flipPebbleBit damages the victim's copies, and has it own and read them all. It must stop as corrupt if it meets the
// damage, which may lie in a block that nothing reads. Either way it is then wiped, as its operator would.
func (r round) flipPebbleBit() {
	for r.victim.kill(); !r.flipBit("*/*.sst"); r.victim.kill() {
		r.start(r.victim) // Pebble writes a table when it opens.
		r.awaitWhole()
	}
	r.victim.mayFail = true
	r.start(r.victim)
	r.readAllAtTheVictim()
	if r.victim.running() {
		r.tb.Log("nothing has read the damaged block")
	} else {
		require.Equal(r.tb, cli.ExitCorrupt, r.victim.process.ProcessState.ExitCode())
		r.tb.Log("the node has stopped as corrupt")
	}
	r.outlast()
	wipeAndRestart(r.cluster, r.victim)
	r.victim.mayFail = false
	for _, n := range r.others(r.victim) {
		r.await("a node to be undrained", func() error { _, err := r.load.via.Undrain(r.ctx, n.name); return err })
	}
}

func (r round) readAllAtTheVictim() {
	at := r.direct(r.victim)
	r.await("the node to read all, or stop", func() error {
		err := at.Ready(r.ctx)
		for _, n := range r.others(r.victim) {
			if err == nil {
				_, err = at.Drain(r.ctx, n.name)
			}
		}
		if err == nil {
			err = at.Backup(r.ctx, io.Discard)
		}
		if !r.victim.running() {
			return nil
		}
		return err
	})
}
