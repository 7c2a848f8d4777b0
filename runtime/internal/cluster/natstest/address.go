package natstest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// ReserveAddress returns an address on loopback that stays free while its server is down. The port is below those
// that the system hands out, and holding its UDP twin keeps other tests off it.
func ReserveAddress(t testing.TB) string {
	var err error
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 10_000+rand.N(22_000))
		var twin net.PacketConn
		if twin, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		t.Cleanup(func() { _ = twin.Close() })
		var l net.Listener
		if l, err = net.Listen("tcp", address); err == nil {
			require.NoError(t, l.Close())
			return address
		}
	}
	require.NoError(t, err)
	return ""
}
