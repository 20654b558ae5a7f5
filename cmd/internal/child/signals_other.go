//go:build !unix

package child

import "os"

var passedOn = []os.Signal{os.Interrupt}

// fromTerminal is true because a console interrupts all of its processes.
func fromTerminal(os.Signal) bool { return true }

func noteSignal(*End, *os.ProcessState) {}
