// Package aggregate names what can be asked of a key's recent events.
// Conditions name these measures and windows compute them; neither needs the other.
package aggregate

import "time"

// A Func reduces the events of a frame to one value. The numbers are stored, so they never change.
type Func uint8

// The functions of a window, and the one that rations alerts.
const (
	Count         Func = 1 // of the events whose argument is not NULL; COUNT(*) asks with the argument 1
	CountDistinct Func = 2
	Sum           Func = 3
	Avg           Func = 4
	Min           Func = 5
	Max           Func = 6
	StddevPop     Func = 7
	Lag           Func = 8
	Cooldown      Func = 9 // 1 if no alert of the key went out within the length, else 0
	// Min and Max order text that is a number as that number. These two order it as text.
	MinText Func = 10
	MaxText Func = 11
)

// A Measure is a function over a frame of one length.
type Measure struct {
	Func   Func
	Length time.Duration
}
