// Package workload makes up a shop's orders and logins, and the rules that judge them.
//
// The same Spec gives the same bytes. Events do not depend on the number of rules, and a shorter
// stream is the start of a longer one.
package workload

import (
	"fmt"
	"math/rand/v2"
)

// A Spec describes a workload. Past Rules, zero values give the usual one.
type Spec struct {
	Seed   uint64
	Events int
	Users  int
	Rules  int // the first 20 are general, and any further ones are each one merchant's

	Dense      bool // an event every millisecond, not every seven, so that windows hold more
	HotKey     bool // every event is one user's
	OutOfOrder int  // the percentage of events that arrive up to a minute late
	Items      int  // nested line items in each event, of about 100 bytes each
}

const (
	products  = 5000
	merchants = 10000
)

// A distribution's shares add up to 1000.
type distribution []struct {
	value    string
	perMille int
}

var (
	countries = distribution{
		{"US", 400}, {"GB", 120}, {"DE", 120}, {"FR", 90}, {"JP", 80}, {"CA", 70}, {"BR", 55}, {"IN", 55},
		{"XA", 5}, {"XB", 3}, {"XC", 2},
	}
	channels    = distribution{{"web", 400}, {"ios", 270}, {"android", 250}, {"api", 50}, {"pos", 30}}
	orderStatus = distribution{{"paid", 850}, {"pending", 70}, {"failed", 60}, {"refunded", 14}, {"disputed", 4}, {"chargeback", 2}}
	loginStatus = distribution{{"success", 920}, {"failed", 80}}
	categories  = distribution{
		{"clothing", 200}, {"grocery", 180}, {"home", 150}, {"books", 120}, {"electronics", 100}, {"toys", 90},
		{"sports", 90}, {"gift_cards", 40}, {"jewelry", 30},
	}
	levels = distribution{{"basic", 500}, {"standard", 350}, {"premium", 138}, {"restricted", 12}}
)

func (d distribution) draw(r *rand.Rand) string {
	i := 0
	for n := r.IntN(1000); n >= d[i].perMille; i++ {
		n -= d[i].perMille
	}
	return d[i].value
}

// skewed returns a number in [0, n). The lowest 1% get 10% of the draws.
func skewed(r *rand.Rand, n int) int {
	f := r.Float64()
	return int(f * f * float64(n))
}

// A user owns the devices 3*user to 3*user+2, and uses one, two or all of them.
func deviceID(user, nth int) string { return fmt.Sprintf("d%07d", 3*user+nth) }
func merchantID(n int) string       { return fmt.Sprintf("m%05d", n) }
func money(cents int64) string      { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
