package sim

import (
	"math/rand/v2"
	"time"
)

// dice is a seeded source with the draws that the simulation needs.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice {
	// PCG's first draws from neighbouring seeds are alike, unless they are spread.
	const spread = 0x9E3779B97F4A7C15
	return dice{rand.New(rand.NewPCG((seed+1)*spread, (stream+1)*spread))}
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

// between is exact to the nanosecond, so two draws almost never tie. That is
// what puts the goroutines in one order.
func (d dice) between(low, high time.Duration) time.Duration {
	return low + time.Duration(d.Int64N(int64(high-low)+1))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// maybe picks one of the choices with that chance, and otherwise gives the zero value.
func maybe[T any](d dice, chance float64, choices ...T) (choice T) {
	if d.chance(chance) {
		return pick(d, choices...)
	}
	return choice
}
