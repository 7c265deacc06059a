package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"rulecast/internal/monitor"
	"rulecast/internal/statuspage"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/history"
)

const (
	defaultHTTP     = "127.0.0.1:9464"
	pageConnections = 2
)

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

// serve answers HTTP requests until ctx ends. The page has its own connections to MySQL,
// so that no visitor can hold up a rule change.
func (in *instance) serve(ctx context.Context, listener net.Listener, dsn string) error {
	db, err := history.Open(dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(pageConnections)
	page := statuspage.New(in.feed, in.engine.Traffic, audit.New(db))

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { page.Run(ctx); return nil })
	group.Go(func() error { return monitor.Serve(ctx, listener, in.metrics, in.ready.check, page.Handler()) })
	return group.Wait()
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
