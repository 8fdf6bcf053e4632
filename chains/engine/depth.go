package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"gitbaton/agents/settings"
	"gitbaton/chains/trail"
)

// depth is how far from the user a step is, and how far any may be.
type depth struct{ level, limit int }

// The variables that carry a depth to a git-baton started from a step's shell.
// Other tools set them too.
const (
	depthVariable    = "PI_SUBAGENT_DEPTH"
	maxDepthVariable = "PI_SUBAGENT_MAX_DEPTH"
)

// runVariable names the local folder of the run whose step runs a command.
const runVariable = "BATON_RUN_DIR"

// InStep reports whether this process was started by a step. The variable alone
// proves nothing, as it can be left over or copied: its run must be running.
func InStep() bool {
	dir := os.Getenv(runVariable)
	id := trail.ID(filepath.Base(dir))
	if !id.Valid() {
		return false
	}
	liveness, err := trail.LivenessAt(dir)
	return err == nil && liveness.Alive
}

// ForgetDepth makes the runs that this process starts count from the user,
// however deep another tool says that it is.
func ForgetDepth() error {
	return errors.Join(os.Unsetenv(depthVariable), os.Unsetenv(maxDepthVariable))
}

// environ returns the variables that a step's commands get.
func (t *attempt) environ() []string {
	return append(t.depth.environ(), runVariable+"="+t.Trail.Local())
}

// topDepth returns the depth of the run's own steps.
func topDepth(s *settings.Settings) (depth, error) {
	const userAgentChild = 2
	d := depth{level: 1, limit: userAgentChild}.tightened(s.Subagents.MaxSubagentDepth)
	if limit, err := strconv.Atoi(os.Getenv(maxDepthVariable)); err == nil {
		d = d.tightened(&limit)
	}
	if level, err := strconv.Atoi(os.Getenv(depthVariable)); err == nil {
		d.level += max(level, 0)
	}
	if d.level > d.limit {
		return d, fmt.Errorf("agents would be nested %d deep, and the limit (maxSubagentDepth, %s) is %d", d.level, maxDepthVariable, d.limit)
	}
	return d, nil
}

func (d depth) tightened(limit *int) depth {
	if limit != nil && *limit >= 0 {
		d.limit = min(d.limit, *limit)
	}
	return d
}

func (d depth) environ() []string {
	return []string{fmt.Sprintf("%s=%d", depthVariable, d.level), fmt.Sprintf("%s=%d", maxDepthVariable, d.limit)}
}
