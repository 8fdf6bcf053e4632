package tools

import (
	"fmt"
	"path"
	"strings"
)

// sparingGrep defines a grep that passes over folders of one name, if the real
// one can: BusyBox's cannot. It takes no line, so the script's keep their numbers.
const sparingGrep = `command grep --exclude-dir=x x /dev/null 2>/dev/null; [ $? != 1 ] || grep() { command grep --exclude-dir=%q "$@"; }; `

// sparingRunFolder has `grep -r` in an agent's script pass over the run's folder,
// whose records repeat every name in the task, unless the script names the folder.
// The programs that the script starts have the real grep.
func (w *Workspace) sparingRunFolder(script string) string {
	dir := w.config.RunDir
	if dir == "" || !strings.Contains(script, "grep") || strings.Contains(script, path.Dir(dir)) {
		return script
	}
	return fmt.Sprintf(sparingGrep, path.Base(dir)) + script
}
