package models

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"gitbaton/agents/models/modeltest"
)

func TestMain(m *testing.M) {
	os.Clearenv() // No test may meet a real key or address.
	os.Exit(m.Run())
}

// scriptedModels names a scripted model of each protocol.
var scriptedModels = []string{"scripted/default", "scripted-anthropic/claude", "scripted-responses/gpt", "scripted-google/gemini"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// home returns a Pi folder that holds the given names and contents.
func home(t testing.TB, files ...string) string {
	dir := t.TempDir()
	write(t, dir, files...)
	return dir
}

func write(t testing.TB, dir string, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// scripted starts a server and opens a registry on it, with files laid over its home.
// In them, %[1]s is the server's address.
func scripted(t testing.TB, files ...string) (*modeltest.Server, *Registry) {
	t.Helper()
	server, dir := must(modeltest.Start()), t.TempDir()
	t.Cleanup(server.Close)
	if err := server.WriteHome(dir); err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(files); i += 2 {
		write(t, dir, files[i], fmt.Sprintf(files[i+1]+"%.0[1]s", server.URL))
	}
	return server, must(Open(Config{Dir: dir}))
}

// served opens a registry with no retries, whose provider "p" is the handler. Its
// one model is "m". The base is the path of its baseUrl, and more continues its entry.
func served(t testing.TB, api API, base, more string, handler http.HandlerFunc) *Registry {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	const format = `{"providers":{"p":{"api":%q,"baseUrl":%q,"apiKey":%q,"models":[{"id":"m","reasoning":true}]%s}}}`
	models := fmt.Sprintf(format, api, server.URL+base, modeltest.Key, more)
	return must(Open(Config{Dir: home(t, "settings.json", `{"retry":{"enabled":false}}`, "models.json", models)}))
}

func say(text string) Message { return Message{Role: User, Parts: []Part{{Kind: Text, Text: text}}} }

func answer(call Call, text string) Message {
	return Message{Role: ToolResult, CallID: call.ID, ToolName: call.Name, Parts: say(text).Parts}
}

func hello() Request {
	return Request{System: "Be brief.", Messages: []Message{say("hello")}, CacheKey: "step",
		Tools: []ToolSpec{{Name: "read", Description: "Read a file.", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)}}}
}

func ask(t testing.TB, r *Registry, name string, req Request) (Message, error) {
	t.Helper()
	choice, err := r.Resolve(name, "")
	if err != nil {
		t.Fatal(err)
	}
	return r.Complete(t.Context(), choice, req)
}

func lastRequest(server *modeltest.Server) modeltest.Request {
	all := server.Requests()
	return all[len(all)-1]
}
