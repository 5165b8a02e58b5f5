package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

type number interface{ ~int | ~int64 | ~float64 }

// quantile is by nearest rank, so it is always a value that was seen. It sorts its argument.
func quantile[T number](values []T, q float64) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[max(0, int(math.Ceil(q*float64(len(values))))-1)]
}

func each[R, T any](list []R, f func(R) T) []T {
	values := make([]T, len(list))
	for i, r := range list {
		values[i] = f(r)
	}
	return values
}

func median[R any, T number](rounds []R, f func(R) T) T { return quantile(each(rounds, f), 0.5) }

type latencies []time.Duration

// time adds how long f takes.
func (l *latencies) time(f func() error) error {
	took, err := timed(f)
	*l = append(*l, took)
	return err
}

func timed(f func() error) (time.Duration, error) {
	began := time.Now()
	err := f()
	return time.Since(began), err
}

var spreadHead = []string{"p50", "p99", "p99.9", "max"}

// spread gives the cells under spreadHead: the medians of the rounds' quantiles, and the worst time of any round.
func spread(rounds ...latencies) (cells []string) {
	for _, q := range []float64{0.5, 0.99, 0.999} {
		cells = append(cells, short(median(rounds, func(l latencies) time.Duration { return quantile(l, q) })))
	}
	return append(cells, short(quantile(slices.Concat(rounds...), 1)))
}

func short(d time.Duration) string {
	switch size := d.Abs(); {
	case size >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case size >= 100*time.Microsecond:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.1f µs", d.Seconds()*1e6)
}

func whole[T number](n T) string { return humanize.Comma(int64(math.Round(float64(n)))) }

func ratio[T number](a, b T) float64 { return float64(a) / float64(b) }

func times(r float64) string { return fmt.Sprintf("%.2fx", r) }
