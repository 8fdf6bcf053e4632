package main

import (
	"crypto/sha512"
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/secrets"
)

// TestSecrets makes its secrets up as it runs, so that none is in this repository.
func TestSecrets(t *testing.T) {
	commands := gateCommands()
	commands["secret"], commands["privatekey"], commands["unsent"] = scriptSecret, scriptPrivateKey, scriptUnsent
	runScripts(t, "testdata/secrets", commands)
}

// madeUp returns random-looking letters and digits.
func madeUp(seed string, length int) string {
	sum := sha512.Sum512([]byte(seed))
	return strings.NewReplacer("+", "a", "/", "b").Replace(base64.StdEncoding.EncodeToString(sum[:]))[:length]
}

// secret NAME... sets $NAME to a GitHub token, and $NAME_MASKED to what a model sees of it.
func scriptSecret(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		token := "ghp_" + madeUp(name, 36)
		ts.Setenv(name, token)
		ts.Setenv(name+"_MASKED", new(secrets.Masker).Mask(token))
	}
}

// privatekey FILE writes a key, and sets $KEY_LINE to its third line.
func scriptPrivateKey(ts *testscript.TestScript, _ bool, args []string) {
	const kind = " PRIVATE" + " KEY-----"
	lines := []string{"-----BEGIN" + kind, madeUp("first", 64), madeUp(args[0], 64), madeUp("last", 64), "-----END" + kind, ""}
	ts.Setenv("KEY_LINE", lines[2])
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Join(lines, "\n")), 0o666))
}

// unsent TEXT... fails if any request to the model has held one of the texts.
func scriptUnsent(ts *testscript.TestScript, _ bool, texts []string) {
	for _, request := range scriptServer(ts).Requests() {
		for _, text := range texts {
			if strings.Contains(string(request.Body), text) {
				ts.Fatalf("the model was sent %s", text)
			}
		}
	}
}
