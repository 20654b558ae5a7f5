package runtime

func timingviewThreadCPU() int64 { return 0 }
