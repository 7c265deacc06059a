package window

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
	year   = 365 * 24 * hour
)

// A rig asks one shard, one event to a pack. Its times are durations from noon of some day.
type rig struct {
	*Shard
	t      *testing.T
	rules  int64
	asking []Series
}

func at(d time.Duration) int64 { return 1_800_014_400_000_000 + d.Microseconds() }

func newRig(t *testing.T, fn aggregate.Func, length time.Duration) *rig {
	r := &rig{Shard: NewShard(Options{Lateness: 10 * minute}), t: t}
	r.use(over(1, fn, length))
	return r
}

func over(id uint64, fn aggregate.Func, length time.Duration) Series {
	return Series{id, []aggregate.Measure{{Func: fn, Length: length}}}
}

func (r *rig) use(series ...Series) { r.rules, r.asking = r.rules+1, series }

// ask returns the answer of the first series as its value and its marks.
func (r *rig) ask(key string, when time.Duration, v event.Value) string {
	var asks Asks
	var answers Answers
	asks.Reset(r.rules, at(when), r.asking)
	for i := range r.asking {
		asks.Add(0, i, []byte(key), at(when), v)
	}
	require.NoError(r.t, r.Count(&asks, &answers))
	a := answers.Items[0]
	words := []string{a.Value.String()}
	for i, marked := range []bool{a.Late, a.Partial, a.Failed} {
		if marked {
			words = append(words, []string{"late", "partial", "failed"}[i])
		}
	}
	return strings.Join(words, " ")
}

func (r *rig) one(key string, when time.Duration) string { return r.ask(key, when, event.FromInt(1)) }

// traffic sends a thousand events of other keys, spread evenly.
func (r *rig) traffic(from, to time.Duration) {
	for i := range 1000 {
		r.one(fmt.Sprint("other", i%50), from+(to-from)/1000*time.Duration(i))
	}
}

func warmRig(t *testing.T, fn aggregate.Func, length time.Duration) *rig {
	r := newRig(t, fn, length)
	r.traffic(-2*length, -length)
	r.traffic(0, 0)
	return r
}

func TestFrameHoldsBothItsEnds(t *testing.T) {
	r := warmRig(t, aggregate.Count, 5*minute)
	assert.Equal(t, "1", r.one("k", 0))
	assert.Equal(t, "2", r.one("k", 5*minute))
	assert.Equal(t, "2", r.one("k", 5*minute+time.Microsecond))
}

func TestBurstCountsUpInAnyOrder(t *testing.T) {
	r := warmRig(t, aggregate.Count, 5*minute)
	for i, s := range []int{40, 10, 50, 0, 30} {
		assert.Equal(t, fmt.Sprint(i+1), r.one("k", time.Duration(s)*second))
	}
}

func TestLagIsThePreviousEventInTheFrame(t *testing.T) {
	r := warmRig(t, aggregate.Lag, minute)
	assert.Equal(t, "NULL", r.ask("k", 0, event.FromText("a")))
	assert.Equal(t, "a", r.ask("k", 30*second, event.FromText("c")))
	assert.Equal(t, "a", r.ask("k", 10*second, event.FromText("b")))
	assert.Equal(t, "c", r.ask("k", 40*second, event.Value{}))
	assert.Equal(t, "NULL", r.ask("k", 50*second, event.FromText("e")))
	assert.Equal(t, "NULL", r.ask("k", 111*second, event.FromText("f")))
}

func TestTextInASum(t *testing.T) {
	r := warmRig(t, aggregate.Sum, minute)
	assert.Equal(t, "0.1", r.ask("k", 0, event.FromText("0.10")))
	assert.Equal(t, "0.1 failed", r.ask("k", 0, event.FromText("12abc")))
	assert.Equal(t, "0.3", r.ask("k", 0, event.FromScaled(2, 1)))
}

func TestExtremesKeepTheSpellingOfCodes(t *testing.T) {
	r := warmRig(t, aggregate.Min, minute)
	assert.Equal(t, "+4930123", r.ask("k", 0, event.FromText("+4930123")))
	assert.Equal(t, "10001", r.ask("k", 0, event.FromText("10001")))
	assert.Equal(t, "00501", r.ask("k", 0, event.FromText("00501")))
	assert.Equal(t, "00501", r.ask("k", 0, event.FromText("900")))
	assert.Equal(t, "0.5", r.ask("k", 0, event.FromText("0.5")))
}

func TestSumRecoversFromOverflow(t *testing.T) {
	r := warmRig(t, aggregate.Sum, minute)
	for range 2 * maxSmall {
		r.ask("k", 0, event.FromText("9e64"))
	}
	assert.Equal(t, "NULL failed", r.one("k", 30*second))
	assert.Equal(t, "2", r.one("k", 61*second))
}

func TestDeviationOfLargeCloseNumbers(t *testing.T) {
	r := warmRig(t, aggregate.StddevPop, minute)
	assert.Equal(t, "0", r.ask("k", 0, event.FromText("100000000000000000000.1")))
	assert.Equal(t, "0.1", r.ask("k", 0, event.FromText("100000000000000000000.3")))
}

func TestCooldown(t *testing.T) {
	r := newRig(t, aggregate.Cooldown, minute)
	for _, c := range []struct {
		when time.Duration
		want string
	}{{year, "1"}, {0, "1"}, {59 * second, "0"}, {-59 * second, "0"}, {minute, "1"}, {-minute, "1"}, {119 * second, "0"}} {
		assert.Equal(t, c.want, r.one("k", c.when), c.when)
	}
}

func TestLateEventIsJudgedOnWhatIsKept(t *testing.T) {
	r := warmRig(t, aggregate.Count, 5*minute)
	r.one("k", 0)
	r.one("k", 2*minute)
	r.traffic(16*minute, 16*minute)
	assert.Equal(t, "2 late", r.one("k", 30*second))
	assert.Equal(t, "2 late", r.one("k", 40*second), "the late event before it was not kept")
	assert.Equal(t, "2", r.one("k", 6*minute), "its frame starts at the horizon")
}

func TestWildTimesChangeNoOtherAnswer(t *testing.T) {
	for _, wild := range []time.Duration{50 * year, -50 * year} {
		r := warmRig(t, aggregate.Count, 5*minute)
		r.one("k", 0)
		r.one("k", wild)
		for i := range 200 {
			r.one(fmt.Sprint("card", i), wild)
		}
		r.traffic(0, 0)
		for range 2000 {
			r.one("device", wild)
		}
		assert.Equal(t, "2", r.one("k", second))
	}
}

func TestStreamTimeDoesNotStartOnAHandful(t *testing.T) {
	r := newRig(t, aggregate.Count, 5*minute)
	r.one("k", 0)
	for i := range 30 {
		r.one(fmt.Sprint(i), year)
	}
	assert.Equal(t, "2 late partial", r.one("k", second))
}

func TestShortStreamMarksLateEvents(t *testing.T) {
	r := newRig(t, aggregate.Count, minute)
	r.one("k", 0)
	r.one("k", hour)
	r.one("k", hour)
	assert.Equal(t, "2 partial", r.one("k", second), "two events may be wild")
	r.one("k", hour)
	assert.Equal(t, "1", r.one("k", 50*minute))
	assert.Equal(t, "1 late", r.one("k", 48*minute))
	assert.Equal(t, "3 late partial", r.one("k", 2*second), "nothing has expired")
}

func TestWildFirstEventLeavesAShortStreamItsWarmUp(t *testing.T) {
	for _, wild := range []time.Duration{50 * year, -50 * year} {
		r := newRig(t, aggregate.Count, 5*minute)
		r.one("k", wild)
		r.one("k", 0)
		assert.Equal(t, "2 partial", r.one("k", minute))
		assert.Equal(t, "3", r.one("k", 5*minute))
	}
}

func TestStreamThatStepsBackIsFollowed(t *testing.T) {
	r := warmRig(t, aggregate.Count, 5*minute)
	r.one("k", 0)
	r.traffic(year, year)
	r.traffic(0, 0)
	assert.Equal(t, "1 partial", r.one("k", second), "what had expired stays gone")
	assert.Equal(t, "2", r.one("k", 5*minute+second))
}

func TestWildFirstEventDoesNotKeepAWindowPartial(t *testing.T) {
	r := newRig(t, aggregate.Count, 5*minute)
	r.one("wild", 50*year)
	r.traffic(0, minute)
	assert.Equal(t, "1", r.one("k", 6*minute))
}

func TestNewWindowIsPartialForOneLength(t *testing.T) {
	r := newRig(t, aggregate.Count, 5*minute)
	var idle Asks
	idle.Reset(1, NoTime, r.asking)
	require.NoError(t, r.Count(&idle, &Answers{}))
	_, started := r.CoveredSince(1)
	assert.False(t, started)

	assert.Equal(t, "1 partial", r.one("k", 0))
	assert.Equal(t, "2 partial", r.one("k", 5*minute-second))
	assert.Equal(t, "3", r.one("k", 5*minute))
	since, _ := r.CoveredSince(1)
	assert.Equal(t, at(0), since)
}

func TestLengthenedWindowKeepsWhatWasCounted(t *testing.T) {
	r := warmRig(t, aggregate.Count, 5*minute)
	r.one("k", 0)
	r.one("k", 10*minute)
	r.traffic(20*minute, 20*minute)
	r.use(over(1, aggregate.Count, hour))
	assert.Equal(t, "2 partial", r.one("k", 20*minute))
	assert.Equal(t, "3", r.one("k", 65*minute))
}

func TestShortenedWindowKeepsItsReachForADay(t *testing.T) {
	for pause, want := range map[time.Duration]string{23 * hour: "2", 25 * hour: "1 partial"} {
		r := warmRig(t, aggregate.Count, 48*hour)
		long := r.asking
		r.one("k", 0)
		r.use(over(1, aggregate.Count, minute))
		r.traffic(pause, pause)
		assert.Equal(t, "1 late", r.one("straggler", pause-hour))
		r.use(long...)
		assert.Equal(t, want, r.one("k", pause))
	}
}

func TestUnusedSeriesIsKeptForADay(t *testing.T) {
	for pause, want := range map[time.Duration]string{23 * hour: "2 partial", 25 * hour: "1 partial"} {
		r := warmRig(t, aggregate.Count, 48*hour)
		first := r.asking
		r.one("k", 0)
		r.use(over(2, aggregate.Count, minute))
		r.traffic(pause, pause)
		r.use(first...)
		assert.Equal(t, want, r.one("k", pause))
	}
}

func TestPackOfAnOlderRuleSetTakesNothingAway(t *testing.T) {
	r := warmRig(t, aggregate.Count, hour)
	r.one("k", 0)
	r.rules, r.asking = 0, []Series{over(1, aggregate.Count, minute)}
	r.traffic(30*minute, 30*minute)
	r.asking = []Series{over(2, aggregate.Count, minute)}
	r.traffic(30*minute, 30*minute)
	r.use(over(1, aggregate.Count, hour))
	assert.Equal(t, "2", r.one("k", 30*minute))
}

func TestMemoryLevelsOff(t *testing.T) {
	const perHour = 300
	r := newRig(t, aggregate.CountDistinct, hour)
	var peaks [2]int64
	for i := range 200 * perHour {
		when := time.Duration(i) * hour / perHour
		switch i % 10 {
		case 0:
			r.one(fmt.Sprint(i), when+50*year)
		case 1:
			r.ask("wrong clock", when+year, event.FromText(fmt.Sprint("card", i)))
		default:
			r.ask(fmt.Sprint(i), when, event.FromText("card"))
		}
		half := i / (100 * perHour)
		peaks[half] = max(peaks[half], r.Usage().Bytes)
	}
	assert.Less(t, peaks[1], peaks[0]*5/4)
}

func TestExpiredKeysLeaveMemoryWithoutBeingAsked(t *testing.T) {
	r := newRig(t, aggregate.Count, minute)
	for i := range 20_000 {
		r.ask(fmt.Sprint(i), 0, event.FromText(fmt.Sprint("card", i)))
	}
	assert.Equal(t, "2 partial", r.one("777", 0))
	full := r.Usage()
	require.EqualValues(t, 20_000, full.Keys)
	for range 10 {
		r.traffic(hour, hour)
	}
	assert.EqualValues(t, 50, r.Usage().Keys)
	assert.Less(t, r.Usage().Bytes, full.Bytes/4)
}

func TestWildTimeLeavesAHotKeysFrameInPlace(t *testing.T) {
	r := newRig(t, aggregate.Max, hour)
	var now time.Duration
	for range 1000 {
		now += second
		r.one("k", now)
	}
	frame := r.series[1].segments[0].hot[0].sliders[0].main
	for range 10 {
		r.one("k", year)
		r.one("k", -year)
		assert.Equal(t, at(now), frame.to)
		now += second
		r.one("k", now)
	}
}

func TestShardOfIsKafkasPartitioner(t *testing.T) {
	partitioner := sarama.NewMurmur2Partitioner("topic")
	for i := range 200 {
		key := fmt.Sprintf("%*s", i%23, fmt.Sprint(i, "é"))
		want, err := partitioner.Partition(&sarama.ProducerMessage{Key: sarama.StringEncoder(key)}, int32(1+i))
		require.NoError(t, err)
		assert.EqualValues(t, want, ShardOf([]byte(key), 1+i), key)
	}
}
