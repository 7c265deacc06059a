// Package pause waits for a time, but never beyond the end of a context, and paces background work.
package pause

import (
	"context"
	"time"
)

// For reports whether the time passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool { return Until(ctx, nil, d) }

// Until is For that also ends, and reports true, as soon as wake can be received from.
func Until(ctx context.Context, wake <-chan struct{}, most time.Duration) bool {
	select {
	case <-time.After(most):
	case <-wake:
	case <-ctx.Done():
		return false
	}
	return true
}
