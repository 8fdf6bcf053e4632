package hooks

import (
	"strings"
	"testing"
)

func FuzzBlockComesOffCleanly(f *testing.F) {
	for _, script := range []string{"", "npm test", "#!/bin/sh\n", "#!/usr/bin/env bash\nset -eu\n", "#!/bin/sh -e\r\n", "#!/usr/bin/python3\n"} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		joined, ok := withBlock(script, blockFor(PrePush))
		if back, found := withoutBlock(joined); ok && !strings.Contains(script, blockStart) && (!found || back != script) {
			t.Errorf("%q came back as %q", script, back)
		}
	})
}
