package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// The range lies below those from which kernels number outgoing connections, so that none of these
// takes a port before its server starts, or while it restarts.
const firstPort, portCount = 12000, 20000

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

var reservations struct {
	sync.Mutex
	sockets []*net.UDPConn
}

// FreeAddr returns a free TCP address on loopback. No other caller, in any process, gets the same
// while this process lives: it holds the UDP port of that number as a reservation.
func FreeAddr() (netip.AddrPort, error) {
	var err error
	for range 100 {
		addr := netip.AddrPortFrom(loopback, uint16(firstPort+rand.IntN(portCount)))
		if err = reserve(addr); err == nil {
			return addr, nil
		}
	}
	return netip.AddrPort{}, fmt.Errorf("no free port on loopback: %w", err)
}

func reserve(addr netip.AddrPort) error {
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return err
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.sockets = append(reservations.sockets, socket)

	probe, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
	if err != nil {
		return err
	}
	return probe.Close()
}
