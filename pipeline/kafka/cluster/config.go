// Package cluster reaches the brokers of a Kafka cluster through sarama's
// request API: connections and their security, who leads and coordinates
// what, topics, and which failures are worth another try.
//
// Every call ends when its context does, even one that waits on a silent socket.
package cluster

import (
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

// Config says where the cluster is and how to sign in.
type Config struct {
	// Brokers are host:port addresses, of which one must be reachable.
	Brokers []string
	// TLS is nil for plain TCP.
	TLS *tls.Config
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; empty for no SASL.
	Mechanism      string
	User, Password string
}

// protocol bounds the requests that are sent. 2.8 brought topic ids.
var protocol = sarama.V2_8_0_0

// forSocket returns sarama's settings for a broker at the end of socket.
func (c Config) forSocket(socket net.Conn, timeout time.Duration) *sarama.Config {
	conf := sarama.NewConfig()
	conf.ClientID = "rulecast"
	conf.Version = protocol
	conf.Net.ReadTimeout, conf.Net.WriteTimeout = timeout, timeout
	conf.Net.Proxy.Enable, conf.Net.Proxy.Dialer = true, dialed{socket}
	conf.Net.TLS.Enable, conf.Net.TLS.Config = c.TLS != nil, c.TLS

	sasl := &conf.Net.SASL
	sasl.Enable, sasl.Mechanism = c.Mechanism != "", sarama.SASLMechanism(c.Mechanism)
	sasl.User, sasl.Password = c.User, c.Password
	hash := scram.SHA256
	if c.Mechanism == sarama.SASLTypeSCRAMSHA512 {
		hash = scram.SHA512
	}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: hash} }
	return conf
}

// dialed hands sarama a socket that is already open. Holding the socket is
// the only way to interrupt a request.
type dialed struct{ socket net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.socket, nil }

// scramClient adapts xdg-go/scram to sarama.SCRAMClient.
type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

func (s *scramClient) Begin(user, password, authzID string) error {
	client, err := s.hash.NewClient(user, password, authzID)
	if err != nil {
		// The library's message quotes the password.
		return fmt.Errorf("SCRAM does not allow a character of the user name or password: %w", sarama.ErrSASLAuthenticationFailed)
	}
	s.ClientConversation = client.NewConversation()
	return nil
}
