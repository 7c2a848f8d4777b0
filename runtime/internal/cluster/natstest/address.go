package natstest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// ReserveAddress returns an address on loopback that stays free while its server is down. The port is below those
// that the system hands out, and holding its UDP twin keeps other tests off it.
func ReserveAddress(t testing.TB) string {
	address, reservation, err := Reserve()
	require.NoError(t, err)
	t.Cleanup(func() { _ = reservation.Close() })
	return address
}

// Reserve is ReserveAddress outside a test.
func Reserve() (address string, reservation io.Closer, err error) {
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", 10_000+rand.N(22_000))
		if reservation, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		var l net.Listener
		if l, err = net.Listen("tcp", address); err == nil {
			return address, reservation, l.Close()
		}
		_ = reservation.Close()
	}
	return "", nil, err
}
