package condition

import (
	"errors"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// earthRadius is MySQL's, in metres.
const earthRadius = 6370986

var errCoordinates = errors.New("a longitude is outside -180 to 180, a latitude outside -90 to 90, or a radius not above 0")

// paddedIPv4 matches 010.001.002.003, which MySQL takes and netip does not.
var paddedIPv4 = regexp.MustCompile(`^0{0,2}(\d+)\.0{0,2}(\d+)\.0{0,2}(\d+)\.0{0,2}(\d+)$`)

// inetAton takes MySQL's short forms too: 127.1 is 127.0.0.1. Anything else, such as IPv6, is NULL.
func inetAton(_ *Env, a arguments) event.Value {
	text := a.texts[0]
	var address, part int64
	dots := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9 && part*10+int64(c-'0') <= math.MaxUint8:
			part = part*10 + int64(c-'0')
		case c == '.' && dots < 3:
			address, part, dots = address<<8|part, 0, dots+1
		default:
			return event.Value{}
		}
	}
	if text == "" || strings.HasSuffix(text, ".") {
		return event.Value{}
	}
	return event.FromInt(address<<(8*(4-dots)) | part)
}

// inet6Aton returns one character, U+0000 to U+00FF, for each byte of the address. That compares and
// cuts as the bytes would, and is valid text wherever it is written.
func inet6Aton(_ *Env, a arguments) event.Value {
	address, err := netip.ParseAddr(a.texts[0])
	if err != nil && len(a.texts[0]) <= len("000.000.000.000") {
		address, err = netip.ParseAddr(paddedIPv4.ReplaceAllString(a.texts[0], "$1.$2.$3.$4"))
	}
	if err != nil || address.Zone() != "" {
		return event.Value{}
	}
	characters := make([]rune, 0, 16)
	for _, b := range address.AsSlice() {
		characters = append(characters, rune(b))
	}
	return event.FromText(string(characters))
}

// coordinates returns the arguments of ST_Distance_Sphere with its POINTs taken apart.
func (b *builder) coordinates(n *syntax.Node) []*syntax.Node {
	var operands []*syntax.Node
	for _, point := range n.Args[:2] {
		if point.Op != "POINT" || len(point.Args) != 2 {
			b.fail(point.Offset, "ST_Distance_Sphere needs a POINT here", "write POINT(longitude, latitude)")
		}
		operands = append(operands, point.Args...)
	}
	return append(operands, n.Args[2:]...)
}

// distance is the haversine formula, in floating point as in MySQL.
func distance(c call) term {
	operands := evalsOf(c.args)
	return term{class: numeric, eval: func(e *Env) event.Value {
		x := [5]float64{4: earthRadius}
		for i, operand := range operands {
			v := e.result(operand(e).Number())
			if v.IsNull() {
				return v
			}
			x[i], _ = strconv.ParseFloat(v.KeyIn(&e.key), 64)
		}
		lon1, lat1, lon2, lat2, radius := x[0], x[1], x[2], x[3], x[4]
		if max(math.Abs(lon1), math.Abs(lon2)) > 180 || max(math.Abs(lat1), math.Abs(lat2)) > 90 || radius <= 0 {
			return e.fail(errCoordinates)
		}
		const degree = math.Pi / 180
		haversine := func(angle float64) float64 { return math.Pow(math.Sin(angle*degree/2), 2) }
		h := haversine(lat2-lat1) + math.Cos(lat1*degree)*math.Cos(lat2*degree)*haversine(lon2-lon1)
		metres := 2 * radius * math.Asin(math.Sqrt(min(h, 1)))
		return e.result(event.FromText(strconv.FormatFloat(metres, 'f', -1, 64)).Number())
	}}
}
