package cluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

const (
	// RequestTimeout suits every request that the broker does not hold back on purpose.
	RequestTimeout = 10 * time.Second
	dialTimeout    = 5 * time.Second
	// maxIdle is below the times after which brokers and load balancers drop a quiet connection.
	maxIdle = 3 * time.Minute
)

// A Client keeps one connection to each broker that it has called, and
// remembers leaders and coordinators until a retry doubts them. It is safe for
// concurrent use, but a broker serves a connection's requests one at a time:
// whoever must not wait behind others takes a Client of their own.
type Client struct {
	config  Config
	timeout time.Duration

	mu           sync.Mutex
	idle         map[string]*connection
	known        []string // addresses to ask for metadata, the next to try first
	topics       map[string]Topic
	coordinators map[Coordinator]string
}

type connection struct {
	broker *sarama.Broker
	socket net.Conn
	used   time.Time
}

// NewClient returns a Client that gives up on a broker that is silent for timeout.
func NewClient(config Config, timeout time.Duration) *Client {
	return &Client{
		config:       config,
		timeout:      timeout,
		idle:         map[string]*connection{},
		known:        slices.Clone(config.Brokers),
		topics:       map[string]Topic{},
		coordinators: map[Coordinator]string{},
	}
}

// Close closes the connections. No call may be under way.
func (c *Client) Close() {
	for _, conn := range c.idle {
		conn.close()
	}
	clear(c.idle)
}

// Call sends one request to the broker at addr, as in
// Call(ctx, client, addr, (*sarama.Broker).Fetch, request). It does not retry.
func Call[Request, Response any](ctx context.Context, c *Client, addr string,
	method func(*sarama.Broker, Request) (Response, error), request Request,
) (response Response, err error) {
	conn, err := c.take(ctx, addr)
	if err != nil {
		return response, explain(addr, err)
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.socket.Close() })
	response, err = method(conn.broker, request)
	if !keep() {
		conn.close()
		return response, context.Cause(ctx)
	}
	if err != nil {
		conn.close()
		return response, explain(addr, err)
	}
	c.put(addr, conn)
	return response, nil
}

// callAny is Call to whichever broker answers.
func callAny[Request, Response any](ctx context.Context, c *Client,
	method func(*sarama.Broker, Request) (Response, error), request Request,
) (response Response, err error) {
	c.mu.Lock()
	known := slices.Clone(c.known)
	c.mu.Unlock()
	for i, addr := range known {
		if response, err = Call(ctx, c, addr, method, request); !retriable(err) {
			c.mu.Lock()
			c.known = slices.Concat(known[i:], known[:i])
			c.mu.Unlock()
			break
		}
	}
	return response, err
}

func (c *Client) take(ctx context.Context, addr string) (*connection, error) {
	c.mu.Lock()
	conn := c.idle[addr]
	delete(c.idle, addr)
	c.mu.Unlock()
	if conn != nil {
		if time.Since(conn.used) < maxIdle {
			return conn, nil
		}
		conn.close()
	}

	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	// Open only starts the handshakes: the first request waits for them and reports their failure.
	conn = &connection{broker: sarama.NewBroker(addr), socket: socket}
	if err := conn.broker.Open(c.config.forSocket(socket, c.timeout)); err != nil {
		conn.close()
		return nil, fmt.Errorf("settings: %w", err)
	}
	return conn, nil
}

func (c *Client) put(addr string, conn *connection) {
	conn.used = time.Now()
	c.mu.Lock()
	spare := c.idle[addr]
	c.idle[addr] = conn
	c.mu.Unlock()
	if spare != nil {
		spare.close()
	}
}

func (c *connection) close() {
	_ = c.socket.Close() // first, as the broker's Close waits for a handshake under way
	_ = c.broker.Close()
}
