package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"rulecast/pipeline/state"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

type mysqlFlags struct {
	MySQL string `name:"mysql" required:"" placeholder:"DSN" help:"The database of the rule tables, as in user:password@tcp(host:3306)/rulecast."`
}

// eventFlags say how events are read.
type eventFlags struct {
	KeyField  fieldName `default:"user_id" help:"The field that rollouts, and alerts without a window, go by."`
	TypeField fieldName `default:"type" help:"The field that a rule's event_type is compared with."`
	TimeField fieldName `default:"ts" help:"The field that holds an event's time."`
	TimeZone  zone      `default:"UTC" help:"The zone of times without an offset, and of time functions: Europe/Berlin or +08:00."`
}

func (f eventFlags) rulesetOptions(spillDir string) ruleset.Options {
	return ruleset.Options{
		KeyField: string(f.KeyField), TypeField: string(f.TypeField), TimeField: string(f.TimeField),
		Zone: f.TimeZone.location, SpillDir: spillDir,
	}
}

// engineFlags are shared by the commands that judge events.
type engineFlags struct {
	eventFlags
	Lateness time.Duration `default:"10m" help:"How long events are kept past their window, for those that arrive out of order."`
	Memory   size          `default:"1GiB" help:"The memory for windows. Beyond it, cold keys live on disk."`
	MaskKey  string        `placeholder:"SECRET" help:"The key of hash masks. Without it they redact."`
}

func (f engineFlags) Validate() error {
	if f.Lateness < 0 {
		return errors.New("--lateness is negative: use 0 or more, as in 10m")
	}
	return nil
}

func (f engineFlags) stateOptions(dir string) state.Options {
	return state.Options{Dir: dir, Memory: int64(f.Memory), Lateness: f.Lateness}
}

// A fieldName is never empty: an unset shell variable would silently give every event no key, type or time.
type fieldName string

func (n *fieldName) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("the name is empty: give a field, or leave the flag and its variable out")
	}
	*n = fieldName(text)
	return nil
}

type zone struct{ location *time.Location }

func (z *zone) UnmarshalText(text []byte) (err error) {
	z.location, err = condition.LoadZone(string(text))
	return err
}

type size int64

const minMemory = 1 << 20

func (s *size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || int64(bytes) < minMemory {
		return fmt.Errorf("%q is not a size of 1MiB or more: write it like 512MiB or 4GiB", text)
	}
	*s = size(bytes)
	return nil
}

type jsonFlag struct {
	JSON bool `help:"Write JSON."`
}

// limit cuts a list short for a person, but never for a program unless it asks.
func (f jsonFlag) limit(given *uint32, forPeople int) int {
	switch {
	case given != nil:
		return int(*given)
	case f.JSON:
		return 0
	}
	return forPeople
}

// A batchNumber is 0 only if its flag was not given.
type batchNumber int64

func (b *batchNumber) UnmarshalText(text []byte) error {
	number, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || number < 1 {
		return fmt.Errorf("%q is no batch number: they count from 1, and rulecast history lists them", text)
	}
	*b = batchNumber(number)
	return nil
}
