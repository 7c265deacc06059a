package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"rulecast/pipeline/kafka/cluster"
)

// brokerFlags say how to reach Kafka, for every command that does.
type brokerFlags struct {
	Brokers       []string `group:"Kafka" placeholder:"HOST:PORT" help:"Some of the cluster's brokers."`
	In            string   `group:"Kafka" placeholder:"TOPIC" help:"The topic of events."`
	TLS           bool     `group:"Kafka" name:"tls" help:"Connect with TLS. The other TLS flags imply it."`
	TLSCA         string   `group:"Kafka" name:"tls-ca" placeholder:"FILE" help:"The authorities to trust in place of the system's, in PEM."`
	TLSCert       string   `group:"Kafka" name:"tls-cert" placeholder:"FILE" help:"The client's certificate for mutual TLS, in PEM."`
	TLSKey        string   `group:"Kafka" name:"tls-key" placeholder:"FILE" help:"The private key of --tls-cert, in PEM."`
	SASLUser      string   `group:"Kafka" name:"sasl-user" placeholder:"NAME" help:"Sign in with SASL as this user."`
	SASLPassword  string   `group:"Kafka" name:"sasl-password" placeholder:"SECRET" help:"The password of --sasl-user. Prefer the variable, which ps does not show."`
	SASLMechanism string   `group:"Kafka" name:"sasl-mechanism" default:"SCRAM-SHA-512" enum:"PLAIN,SCRAM-SHA-256,SCRAM-SHA-512" help:"One of ${enum}."`
}

func (f brokerFlags) onKafka() bool { return len(f.Brokers) > 0 }

func (f brokerFlags) cluster() (config cluster.Config, err error) {
	for _, broker := range f.Brokers {
		if _, _, err := net.SplitHostPort(broker); err != nil {
			return config, fmt.Errorf("--brokers: %w: write it like kafka-1:9092,kafka-2:9092", err)
		}
	}
	config.Brokers = f.Brokers
	if (f.SASLUser == "") != (f.SASLPassword == "") {
		return config, errors.New("--sasl-user and --sasl-password go together")
	}
	if f.SASLUser != "" {
		config.Mechanism, config.User, config.Password = f.SASLMechanism, f.SASLUser, f.SASLPassword
	}
	if f.TLS || f.TLSCA != "" || f.TLSCert != "" || f.TLSKey != "" {
		config.TLS, err = f.tlsConfig()
	}
	return config, err
}

func (f brokerFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.TLSCA != "" {
		pem, err := os.ReadFile(f.TLSCA)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no certificate in PEM", f.TLSCA)
		}
	}
	if f.TLSCert != "" || f.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
