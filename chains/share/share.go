// Package share exchanges runs and review notes with a remote.
package share

import "gitbaton/chains/trail"

// RunVariable is TRANSITIONAL: a forwarder, until the code has moved here.
const RunVariable = trail.SharingVariable
