package gitops

import (
	"os/exec"
	"slices"
	"strings"
	"time"

	"gitbaton/gitops/trace"
)

// traceExit reports a git process that has ended, or could not start.
func traceExit(cmd *exec.Cmd, args []string, started time.Time) {
	outcome := "not started"
	if cmd.ProcessState != nil {
		outcome = cmd.ProcessState.String()
	}
	traceProcess(args, cmd.Dir, outcome, started)
}

func traceProcess(args []string, dir, outcome string, started time.Time) {
	if trace.Enabled() {
		trace.Printf("git", "%s (in %s): %s, %s", strings.Join(withoutText(args), " "), dir, outcome, trace.Since(started))
	}
}

// traceRequest reports one request to a long-lived git. Requests and the first
// lines of answers hold only the names of objects and refs, never content.
func traceRequest(command, request, answer string, started time.Time) {
	if trace.Enabled() {
		request = OneLine(request)
		trace.Printf("git", "%s < %s: %s, %s", command, request, answer, trace.Since(started))
	}
}

// withoutText replaces the arguments that may hold a secret: messages, search
// patterns and the values of settings.
func withoutText(args []string) []string {
	const omitted = "..."
	shown := slices.Clone(args)
	for i := 1; i < len(args); i++ {
		option, _, _ := strings.Cut(args[i], "=")
		switch command, previous := args[0], args[i-1]; {
		case command == "update-ref" && previous == "-m", command == "grep" && previous == "-e":
			shown[i] = omitted
		case command == "config" && i > 1 && !strings.HasPrefix(args[1], "-"):
			shown[i] = omitted
		case option == "--message" || option == "--grep":
			shown[i] = option + "=" + omitted
		}
	}
	return shown
}
