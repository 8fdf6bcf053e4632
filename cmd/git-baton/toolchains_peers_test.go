//go:build peers

package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestToolchainsWithDependencies runs projects whose dependencies the user has
// installed, with no baton.toml. It downloads from the toolchains' registries.
func TestToolchainsWithDependencies(t *testing.T) {
	runScripts(t, "testdata/toolchains/installed", scriptCommands{"machine": scriptMachine, "fingerprint": scriptFingerprint})
}

// machine passes on the variables by which this machine's toolchains are found
// and reach their registries, since a script has a home of its own.
func scriptMachine(ts *testscript.TestScript, _ bool, _ []string) {
	home, err := os.UserHomeDir()
	ts.Check(err)
	ts.Setenv("RUSTUP_HOME", filepath.Join(home, ".rustup"))
	for _, name := range strings.Fields(`RUSTUP_HOME PYENV_ROOT JAVA_HOME GOPROXY GOSUMDB PIP_INDEX_URL npm_config_registry
		HTTPS_PROXY https_proxy NO_PROXY no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS PIP_CERT`) {
		if value := os.Getenv(name); value != "" {
			ts.Setenv(name, value)
		}
	}
}

// fingerprint FILE DIR... writes a line to FILE for each file below the folders.
func scriptFingerprint(ts *testscript.TestScript, _ bool, args []string) {
	var lines []byte
	for _, dir := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(file)
			lines = fmt.Appendf(lines, "%x %s\n", sha256.Sum256(content), file)
			return err
		}))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), lines, 0o600))
}
