package mcpclient

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyMessagesPass(t *testing.T) {
	const message, batch = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n", `[{"jsonrpc":"2.0","method":"x"}]` + "\n"
	output := "ready on stdio\n\n42\n[INFO] up {\n" + `{"level":"info"}` + "\n" + message + "\x1b[0mno line end" + message + batch + "bye"
	got, err := io.ReadAll(iotest.OneByteReader(onlyMessages(io.NopCloser(strings.NewReader(output)))))
	if string(got) != message+message+batch || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

var logsThatNameTheProtocol = []string{
	`{"jsonrpc":"2.0"}`, `[{"jsonrpc":"2.0"}]`, `{"jsonrpc":"2.0","id":1,"msg":"got a request"}`,
	`{"jsonrpc":"2.0","error":"no cache"}`, `{"jsonrpc":true,"method":"stdio"}`,
}

func TestALogThatNamesTheProtocolIsNoMessage(t *testing.T) {
	for _, line := range logsThatNameTheProtocol {
		if got := messageIn([]byte(line + "\n")); got != nil {
			t.Errorf("%s passes", got)
		}
	}
}

func FuzzMessageIn(f *testing.F) {
	for _, line := range append(logsThatNameTheProtocol, `up {"jsonrpc":"2.0","id":1,"result":null}`) {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if got := messageIn(line); got != nil && (!bytes.HasSuffix(line, got) || !json.Valid(got)) {
			t.Errorf("%q gives %q", line, got)
		}
	})
}
