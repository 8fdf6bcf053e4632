package chains

import (
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/runtime/pi"
)

// TRANSITIONAL: this file goes once the callers of runtime.Run set Job.Runtime.
func init() {
	runtime.FindPi, runtime.CheckExtensions = pi.Find, pi.Runtime{}.Check
	runtime.Transitional = func(throughPi bool) runtime.Runtime {
		if throughPi {
			return pi.Runtime{}
		}
		return native.Runtime{}
	}
}
