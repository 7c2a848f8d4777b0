package natstest

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// FreeAddress returns an address on loopback that nothing listens on. Its port lies below those that the system
// gives to outgoing connections, so none of those takes it while its server is down.
func FreeAddress() (address string, err error) {
	for range 100 {
		var l net.Listener
		if l, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10_000+rand.IntN(22_000))); err == nil {
			return l.Addr().String(), l.Close()
		}
	}
	return "", err
}
