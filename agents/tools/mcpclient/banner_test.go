package mcpclient

import (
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
