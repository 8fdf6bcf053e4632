package gitops

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Settings can name programs for git to run, and ours is not in the sandbox.
// So plumbing runs no hook, and takes no filter from files that a step can write.

// setting is one entry of git's configuration.
type setting struct{ key, value string }

// hookless are commands that write neither a ref nor an index. They fire no
// hook, so they need not wait for the settings to be read.
var hookless = []string{"cat-file", "diff-tree", "for-each-ref", "log", "merge-base", "rev-list", "rev-parse", "var"}

// programOverrides returns the settings that a plumbing command needs on top
// of plumbingConfig.
func (c *Checkout) programOverrides(command string) ([]setting, error) {
	if c.config == nil || c.original == nil && slices.Contains(hookless, command) {
		return nil, nil
	}
	config, err := c.config()
	var overrides []setting
	for key := range config {
		// core.hooksPath has no say over these, and git 2.54 lacks the switch for a whole event.
		if name, variable := subsection(key, "hook"); variable == "event" {
			overrides = append(overrides, setting{"hook." + name + ".enabled", "false"})
		}
	}
	if c.original != nil {
		for _, filter := range filterCommands(config) {
			overrides = append(overrides, setting{filter.key, c.original.filterFromHere(filter.value)})
		}
	}
	return overrides, err
}

// subsection splits the key "section.name.variable". It gives "" for any other.
func subsection(key, section string) (name, variable string) {
	rest, ok := strings.CutPrefix(key, section+".")
	dot := strings.LastIndex(rest, ".")
	if !ok || dot < 0 {
		return "", ""
	}
	return rest[:dot], rest[dot+1:]
}

// lfsFilter is Git LFS. It runs nothing from the working tree, needs no key,
// and looks at the files in the folder that it is started in.
const lfsFilter = "lfs"

// filterCommands returns the commands of all filters except Git LFS, by key.
func filterCommands(config map[string]string) (commands []setting) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		name, variable := subsection(key, "filter")
		if name != lfsFilter && config[key] != "" && slices.Contains([]string{"clean", "smudge", "process"}, variable) {
			commands = append(commands, setting{key, config[key]})
		}
	}
	return commands
}

// filterFromHere rewrites a filter's command so that, whichever working tree it
// serves, it runs this checkout's scripts and finds this checkout's git
// directory, where git-crypt keeps its key.
func (c *Checkout) filterFromHere(command string) string {
	prelude := `export GIT_DIR="$BATON_FILTER_GIT_DIR" GIT_WORK_TREE="$BATON_FILTER_DIR"; unset GIT_INDEX_FILE; `
	if !strings.Contains(command, "%f") {
		return prelude + `cd "$GIT_WORK_TREE" || exit; ` + command
	}
	// A filter that is told the file's name may open it, as transcrypt does, so
	// it stays with the file. Only the scripts that it names are taken from here.
	words := strings.Split(command, " ")
	for i, word := range words {
		name := strings.Trim(word, `"'`)
		onPath := i == 0 && !strings.Contains(name, "/")
		info, err := os.Stat(filepath.Join(c.Dir, name))
		if err == nil && info.Mode().IsRegular() && !filepath.IsAbs(name) && !onPath {
			words[i] = `"$GIT_WORK_TREE"/` + word
		}
	}
	return prelude + strings.Join(words, " ")
}

// filterEnv is the variables that filterFromHere relies on.
func (c *Checkout) filterEnv() []string {
	return []string{"BATON_FILTER_DIR=" + c.Dir, "BATON_FILTER_GIT_DIR=" + c.GitDir}
}

// Untrusted returns another working tree of c's repository, whose files a step
// may write.
func (c *Checkout) Untrusted(dir, gitDir string) *Checkout {
	return &Checkout{Dir: dir, GitDir: gitDir, config: c.config, original: c}
}
