package hooks

import (
	"fmt"
	"regexp"
	"strings"
)

// The lines that enclose what we add to a hook.
const (
	blockStart = "# >>> git-baton: `git baton hooks uninstall` removes these lines\n"
	blockEnd   = "# <<< git-baton\n"
)

// ownHeader starts a hook file that we made.
const ownHeader = "#!/bin/sh\n# This file was made by git-baton.\n"

// blockFor returns the shell lines that call the gate. They leave the hook's
// arguments and input as they were, for the lines that follow.
func blockFor(hook string) string {
	const missing = `echo "git-baton was not found, so nothing was reviewed: install it and run 'git baton hooks install' in a terminal, or remove the git-baton lines from $0" >&2`
	const needed = findProgram + "[ -n \"$git_baton\" ] || {\n\t" + missing + "\n\texit 4\n}\n"
	switch hook {
	case PreCommit:
		return blockStart + needed + `"$git_baton" hooks run pre-commit || exit` + "\n" + blockEnd
	case PostCommit:
		return blockStart + findProgram + `if [ -n "$git_baton" ]; then
	"$git_baton" hooks run post-commit || :
else
	` + missing + "\nfi\n" + blockEnd
	}
	return blockStart + needed + `baton_refs=$(PATH=$PATH:/usr/bin:/bin cat) || exit
"$git_baton" hooks run pre-push --from-git -- "$@" <<BATON_REFS || exit
$baton_refs
BATON_REFS
[ -z "$baton_refs" ] || exec <<BATON_REFS
$baton_refs
BATON_REFS
` + blockEnd
}

// Script returns a hook as a script of its own, for a hook manager to call.
func Script(hook string) string {
	lines := strings.TrimSuffix(strings.TrimPrefix(blockFor(hook), blockStart), blockEnd)
	// A manager that keeps git's input to itself must not look like an empty push.
	lines = strings.Replace(lines, " --from-git", "", 1)
	return "#!/bin/sh\n# Printed by `git baton hooks script " + hook + "`.\n" + lines
}

// handOver returns the lines that go on to a hook that was moved aside, to
// name in the same folder.
func handOver(name string) string {
	return fmt.Sprintf("earlier=$(dirname \"$0\")/%s\n[ ! -x \"$earlier\" ] || exec \"$earlier\" \"$@\"\n", name)
}

// withBlock puts block at the start of a shell script. It is false for any
// other program. Git gives a file with no "#!" to the shell, as husky does.
func withBlock(script, block string) (string, bool) {
	if !strings.HasPrefix(script, "#!") {
		return block + script, !strings.ContainsRune(script, 0)
	}
	first := regexp.MustCompile(`^#! ?\S*/(env +)?(sh|bash|dash|zsh|ksh)( [^\r\n]*)?\n`).FindString(script)
	return first + block + script[len(first):], first != ""
}

// withoutBlock undoes withBlock. It is false if the script has no block.
func withoutBlock(script string) (string, bool) {
	before, rest, started := strings.Cut(script, blockStart)
	_, after, ended := strings.Cut(rest, blockEnd)
	if !started || !ended {
		return script, false
	}
	return before + after, true
}
