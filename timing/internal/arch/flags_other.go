//go:build (!linux || !amd64 || purego) && !race

package arch

// flagOf returns nil: this build favours nobody.
func flagOf(Caller) *Flag { return nil }

func settleFlags(*Flag) {}
