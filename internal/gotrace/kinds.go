package gotrace

// The kinds of event, as Go numbers them since 1.22.
const (
	evBatch = 1 + iota
	evStacks
	evStack
	evStrings
	evString
	evSamples
	evSample
	evFrequency
	evProcsChange
	evProcStart
	evProcStop
	evProcSteal
	evProcStatus
	evCreate
	evCreateInSyscall
	evStart
	evDestroy
	evDestroyInSyscall
	evStop
	evBlock
	evUnblock
	evSyscallBegin
	evSyscallEnd
	evSyscallEndBlocked
	evStatus
	evPauseBegin
	evPauseEnd
	evMarkActive
	evMarkBegin
	evMarkEnd
	evSweepActive
	evSweepBegin
	evSweepEnd
	evAssistActive
	evAssistBegin
	evAssistEnd
	evHeapAlloc
	evHeapGoal
	evWorkerLabel
	evTaskBegin
	evTaskEnd
	evRegionBegin
	evRegionEnd
	evLog
	evSwitch
	evSwitchDestroy
	evCreateBlocked
	evStatusStack
	evExperiment
	evSync
	evClockSnapshot
	evEndOfGeneration
)

const maxFields = 5

// fieldCounts has the number of uvarints after each kind of event that a thread writes.
// The first is the ticks since its last event. The comments name the others that are used.
var fieldCounts = [256]uint8{
	evProcsChange: 3, evProcStart: 3, evProcStop: 1, evProcSteal: 4, evProcStatus: 3,
	evHeapAlloc: 2, evHeapGoal: 2, evWorkerLabel: 2,
	evMarkActive: 2, evSweepActive: 2, evAssistActive: 2,

	evCreate:            4, // goroutine, -, the creator's stack
	evCreateBlocked:     4, // the same
	evCreateInSyscall:   2, // goroutine
	evStart:             3, // goroutine, its turn
	evSwitch:            3, // the same
	evSwitchDestroy:     3, // the same
	evUnblock:           4, // goroutine, its turn, the releaser's stack
	evStop:              3,
	evBlock:             3, // reason, stack
	evDestroy:           1,
	evDestroyInSyscall:  1,
	evSyscallBegin:      3, // -, stack
	evSyscallEnd:        1,
	evSyscallEndBlocked: 1,
	evStatus:            4, // goroutine, its thread, status
	evStatusStack:       5, // the same, stack

	evPauseBegin:  3, // why
	evPauseEnd:    1,
	evMarkBegin:   3,
	evMarkEnd:     2,
	evSweepBegin:  2,
	evSweepEnd:    3,
	evAssistBegin: 2, // stack
	evAssistEnd:   1,

	evTaskBegin:   5, // task, parent, name
	evTaskEnd:     3, // task
	evRegionBegin: 4, // task, name
	evRegionEnd:   4, // the same
	evLog:         5, // -, category, message

	// GODEBUG=traceallocfree=1 adds these.
	128: 4, 129: 4, 130: 2, 131: 3, 132: 3, 133: 2, 134: 3, 135: 3, 136: 2,
}

// statuses has the state for each status that Go numbers, from 1.
var statuses = [...]state{runnable, running, inSyscall, blockedOther}
