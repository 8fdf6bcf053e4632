package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// postponeCollection moves the first garbage collection from 4 MB of heap to 16.
// Most reviews end before that, and would otherwise spend a sixth of their time collecting.
func postponeCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(400)
	// Nothing refers to this, so its clean-up runs after the first collection.
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
