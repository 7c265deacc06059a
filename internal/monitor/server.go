// Package monitor serves an instance's metrics and health over HTTP. It only reads,
// and the size of what it serves does not grow with the number of rules.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	headerTimeout = 10 * time.Second
	writeTimeout  = time.Minute
)

// Serve answers /metrics, /healthz and /readyz until ctx ends, and leaves other paths to page.
// While ready returns an error, /readyz fails with it.
func Serve(ctx context.Context, listener net.Listener, metrics *Metrics, ready func() error, page http.Handler) error {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	if isLoopback(listener.Addr().String()) {
		page = onlyByLoopbackName(page)
	}
	mux.Handle("GET /", page)

	server := &http.Server{Handler: mux, ReadHeaderTimeout: headerTimeout, WriteTimeout: writeTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving HTTP: %w", err)
	}
	return nil
}

// onlyByLoopbackName keeps a web site from reading the rules by pointing a name of its own at 127.0.0.1.
func onlyByLoopbackName(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback(r.Host) {
			http.Error(w, "this page is served on loopback: open it as localhost, or have your proxy send that as Host", http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})
}

func isLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
