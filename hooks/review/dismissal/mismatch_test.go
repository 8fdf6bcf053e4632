package dismissal

import (
	"strings"
	"testing"
)

func TestAValueOfTheWrongKindIsToldInWords(t *testing.T) {
	for _, line := range []string{"reason = 1", "line = 'x'", "except = [1]", "[path]", "[[near]]", "removed.x = 1"} {
		_, err := parse("d.toml", "by = 'Ada'\n"+line)
		if err == nil || !strings.Contains(err.Error(), "d.toml:2: a value is of the wrong kind") {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
