package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	startMillis  = 1767225600000 // 2026-01-01T00:00:00Z
	firstOrderID = 1_000_000_000
)

var currencies = map[string]string{"GB": "GBP", "DE": "EUR", "FR": "EUR", "JP": "JPY", "CA": "CAD", "BR": "BRL", "IN": "INR"}

// Lines yields the events, each with its newline and valid until the next. The usual ones take 253
// bytes, and come in strict time order, about 143 to a second.
func (s Spec) Lines() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		g := generator{Spec: s, r: rand.New(rand.NewPCG(s.Seed, 1)), clock: startMillis, countries: make([]string, s.Users)}
		for user := range g.countries {
			g.countries[user] = countries.draw(g.r)
		}
		var line []byte
		for i := range s.Events {
			if line = g.appendEvent(line[:0], firstOrderID+i); !yield(line) {
				return
			}
		}
	}
}

type generator struct {
	Spec
	r         *rand.Rand
	clock     int64
	countries []string // by user

	// Now and then an ordinary user sends a burst from one device.
	burstUser, burstLeft int
}

func (g *generator) appendEvent(line []byte, id int) []byte {
	r := g.r
	ts := g.nextTime()
	user, device := g.nextSender()
	kind, status, cents := "login", loginStatus.draw(r), int64(0)
	if r.IntN(100) < 85 {
		kind, status = "order", orderStatus.draw(r)
		cents = 1 + int64(4000*math.Exp(1.2*r.NormFloat64()))
	}
	currency := cmp.Or(currencies[g.countries[user]], "USD")
	if r.IntN(100) < 2 {
		currency = "CHF"
	}
	product := 1 + r.IntN(products+products/100) // 1% miss the lookup
	line = fmt.Appendf(line, `{"order_id":%d,"type":"%s","ts":%d,"user_id":"u%07d","device_id":"%s","merchant_id":"%s","product_id":%d,`+
		`"amount":%s,"currency":"%s","status":"%s","channel":"%s","ip":"10.%d.%d.%d",`,
		id, kind, ts, user, deviceID(user, device), merchantID(skewed(r, merchants)), product,
		money(cents), currency, status, channels.draw(r), r.IntN(256), r.IntN(256), r.IntN(256))
	return fmt.Appendf(g.appendItems(line), `"user":{"country":"%s"}}`+"\n", g.countries[user])
}

func (g *generator) nextTime() int64 {
	g.clock++
	if !g.Dense {
		g.clock += g.r.Int64N(13)
	}
	if g.OutOfOrder > 0 && g.r.IntN(100) < g.OutOfOrder {
		return g.clock - g.r.Int64N(60_000)
	}
	return g.clock
}

func (g *generator) nextSender() (user, device int) {
	if g.HotKey {
		return 0, 0
	}
	r := g.r
	if g.burstLeft == 0 && r.IntN(6000) == 0 {
		g.burstUser, g.burstLeft = r.IntN(g.Users), 5+r.IntN(55)
	}
	user = skewed(r, g.Users)
	device = r.IntN(1 + user%3)
	if g.burstLeft > 0 && r.IntN(50) == 0 {
		g.burstLeft--
		return g.burstUser, 0
	}
	return user, device
}

func (g *generator) appendItems(line []byte) []byte {
	if g.Items == 0 {
		return line
	}
	line = append(line, `"items":[`...)
	for range g.Items {
		line = fmt.Appendf(line, `{"sku":"s%06d","quantity":%d,"price":{"net":%s,"tax":[{"rate":0.19}]},"note":"gift \"wrap\""},`,
			g.r.IntN(1_000_000), 1+g.r.IntN(9), money(g.r.Int64N(100_00)))
	}
	return append(line[:len(line)-1], "],"...)
}

// User is the user id in one of these events.
func User(event []byte) []byte { return member(event, `"user_id":"`, '"') }

// Time is the time in one of these events.
func Time(event []byte) time.Time { return time.UnixMilli(number(event, `"ts":`)) }

// Position is the place of one of these events in its stream, from 0.
func Position(event []byte) int { return int(number(event, `"order_id":`)) - firstOrderID }

// number and member read by position, so that the driver takes little CPU from what it measures.
func number(event []byte, start string) int64 {
	n, _ := strconv.ParseInt(string(member(event, start, ',')), 10, 64)
	return n
}

func member(event []byte, start string, end byte) []byte {
	_, rest, _ := bytes.Cut(event, []byte(start))
	return rest[:max(0, bytes.IndexByte(rest, end))]
}
