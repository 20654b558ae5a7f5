package timing

// LiveTracks returns how many tracks r holds on to.
func LiveTracks(r *Recorder) int { return len(r.liveTracks()) }
