package servers

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// A Proxy forwards TCP connections from Addr to one target, and breaks them as networks do.
type Proxy struct {
	Addr string

	listener net.Listener
	workers  sync.WaitGroup
	budget   atomic.Int64 // bytes to clients before the next cut; not positive: no such cut

	mu       sync.Mutex
	target   string
	silent   bool
	refusing bool
	links    map[*link]bool
}

type link struct {
	client, server net.Conn
	silent         atomic.Bool
}

// StartProxy listens on a free port of loopback.
func StartProxy(target string) (*Proxy, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: addr.String(), listener: listener, target: target, links: map[*link]bool{}}
	p.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connect(client)
		}
	})
	return p, nil
}

// Cut closes every open connection. New ones work as before.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
	clear(p.links)
}

// CutAfter calls Cut once, when clients have together received n more bytes.
func (p *Proxy) CutAfter(n int64) { p.budget.Store(n) }

// CutPending tells whether the cut that CutAfter asked for is still to come.
func (p *Proxy) CutPending() bool { return p.budget.Load() > 0 }

// Refuse closes every open connection, and new ones at once, until Restore.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	p.refusing = true
	p.mu.Unlock()
	p.Cut()
}

// Silence makes open connections, and those made before Restore, lose all bytes for good. Neither end
// learns that the other has closed.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = true
	for l := range p.links {
		l.silent.Store(true)
	}
}

// Restore makes new connections work again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent, p.refusing = false, false
}

// Retarget sends new connections elsewhere, as after a failover.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.Refuse()
	p.workers.Wait()
	return err
}

func (p *Proxy) connect(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusing {
		client.Close()
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	l.silent.Store(p.silent)
	p.links[l] = true
	p.workers.Go(func() { l.forward(client, server.Write) })
	p.workers.Go(func() { l.forward(server, func(data []byte) (int, error) { return p.sendWithinBudget(client, data) }) })
}

func (p *Proxy) sendWithinBudget(client net.Conn, data []byte) (int, error) {
	left := p.budget.Add(-int64(len(data)))
	before := left + int64(len(data))
	if before <= 0 || left > 0 {
		return client.Write(data)
	}
	n, _ := client.Write(data[:before])
	p.Cut()
	return n, io.ErrClosedPipe
}

func (l *link) forward(from net.Conn, send func([]byte) (int, error)) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if err == nil && !l.silent.Load() {
			_, err = send(buf[:n])
		}
		if err != nil {
			break
		}
	}
	if !l.silent.Load() {
		l.close()
	}
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}
