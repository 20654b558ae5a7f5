package environment

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/timingview/timingview/timing/internal/record"
	"github.com/timingview/timingview/timing/internal/store"
)

const optionsVariable = "TIMING_OPTIONS"

// applyWords applies the words of TIMING_OPTIONS that it can, and returns an error
// for each other.
func applyWords(c *record.Config) (problems []error) {
	var limits store.Limits
	for word := range strings.SplitSeq(os.Getenv(optionsVariable), ",") {
		if err := applyWord(c, &limits, strings.TrimSpace(word)); err != nil {
			problems = append(problems, fmt.Errorf("%s: %q is left out: %w", optionsVariable, strings.TrimSpace(word), err))
		}
	}
	// Either size replaces both of the program's, which it might contradict.
	if limits != (store.Limits{}) {
		c.Limits = limits
	}
	return problems
}

func applyWord(c *record.Config, limits *store.Limits, word string) error {
	switches := map[string]*bool{
		"scheduler": &c.Scheduler, "samples": &c.Samples,
		"pinning": &c.Pinning, "gcstats": &c.GCStats, "kernelclocks": &c.KernelClocks,
	}
	key, value, hasValue := strings.Cut(word, "=")
	key = strings.ToLower(strings.TrimSpace(key))
	switch {
	case word == "":
	case switches[key] != nil && hasValue:
		return errors.New("it takes no value")
	case switches[key] != nil:
		*switches[key] = true
		c.Scheduler = c.Scheduler || c.Samples
	case key == "ring" || key == "cap":
		return applySize(limits, key, value)
	case key == "slowest":
		colon := strings.LastIndex(value, ":")
		n, err := strconv.Atoi(value[colon+1:])
		if colon < 0 || err != nil || n < 1 {
			return errors.New("want slowest=NAME:COUNT")
		}
		c.Watch(value[:colon]).Keep = n
	default:
		return errors.New("the words are ring=SIZE, cap=SIZE, slowest=NAME:COUNT, scheduler, samples, pinning, gcstats and kernelclocks")
	}
	return nil
}

func applySize(limits *store.Limits, key, value string) error {
	size, err := parseSize(value)
	if err != nil {
		return err
	}
	changed := *limits
	if key == "ring" {
		changed.Ring = &size
	} else {
		changed.Cap = &size
	}
	if err := changed.Check(); err != nil {
		return err
	}
	*limits = changed
	return nil
}

var units = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func parseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	size := number * units[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || size == 0 || size >= math.MaxInt64 {
		return 0, errors.New("want a size such as 64MiB or 2GiB")
	}
	return int64(size), nil
}
