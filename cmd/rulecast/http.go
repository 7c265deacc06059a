package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
)

const defaultHTTP = "127.0.0.1:9464"

// listen returns nil if nothing is to be served. A second instance on one machine finds the
// default port taken, which is no reason to judge no events.
func listen(address string) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	switch {
	case address == defaultHTTP && errors.Is(err, syscall.EADDRINUSE):
		slog.Warn("serving no metrics or status page, as the port is taken: give --http another", "address", address)
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("--http: %w: give it a free address, or '' to serve nothing", err)
	}
	slog.Info("serving metrics and the status page", "url", "http://"+listener.Addr().String())
	return listener, nil
}

// readiness is why events cannot be judged just now; nil once they can.
type readiness struct{ reason atomic.Pointer[error] }

func (r *readiness) set(reason error) { r.reason.Store(&reason) }

func (r *readiness) check() error {
	if reason := r.reason.Load(); reason != nil {
		return *reason
	}
	return errors.New("the rules are not loaded yet")
}
