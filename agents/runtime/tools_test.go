package runtime_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/tools"
	"gitbaton/gitops/must"
)

// protocols has a model for each.
var protocols = []string{"scripted/default", "scripted-anthropic/claude", "scripted-responses/gpt", "scripted-google/gemini"}

func (f *fixture) offerFileTools() {
	f.Workspace = tools.Open(tools.Config{Root: f.Dir})
	f.Tools = f.Workspace.Tools([]string{"read", "write", "edit"})
}

func call(name, args string) reply { return reply{Calls: []modeltest.Call{{Name: name, Args: args}}} }

// withImage gives the job the file tools and a.png, and returns that in base64.
func (f *fixture) withImage() string {
	var data bytes.Buffer
	must.Succeed(f.t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 30, 20))))
	must.Write(f.t, filepath.Join(f.Dir, "a.png"), data.String())
	f.offerFileTools()
	return base64.StdEncoding.EncodeToString(data.Bytes())
}

func TestImagesReachEveryProtocol(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		data := f.withImage()
		url := "data:image/png;base64," + data
		both := call("read", `{"path":"a.png"}`)
		both.Calls = append(both.Calls, modeltest.Call{Name: "read", Args: `{"path":"gone"}`})
		f.script(both, reply{Text: "Done."})
		wants := [][2]string{
			{`messages.5.content.#(type=="image_url").image_url.url`, url},
			{`messages.@reverse.#(role=="user").content.0.content.#(type=="image").source.[type,media_type,data]`, `["base64","image/png","` + data + `"]`},
			{`input.#(type=="function_call_output").output.#(type=="input_image").image_url`, url},
			{`contents.2.parts.0.functionResponse.parts.0.inlineData.[mimeType,data]`, `["image/png","` + data + `"]`},
		}
		for i, model := range f.protocols() {
			if model == "" {
				continue
			}
			f.use(model)
			must.Succeed(t, os.RemoveAll(f.Transcript))
			second := len(f.server.Requests()) + 1
			f.answers("Done.", second+1)
			f.heard(second, "PNG image, 30×20")
			if body := f.server.Requests()[second].Body; gjson.GetBytes(body, wants[i][0]).String() != wants[i][1] {
				t.Errorf("%s was sent %s", model, body)
			}
			if !strings.Contains(must.Read(t, f.Transcript), data) {
				t.Error("the transcript lacks the image")
			}
		}
	})
}

func TestImagesThatAreLeftOut(t *testing.T) {
	read := call("read", `{"path":"a.png"}`)
	for name, c := range map[string]struct {
		model                  string
		reads, requests, shown int
		refuses                bool
		note                   string
	}{
		"the model takes none": {model: "scripted/unpriced", reads: 1, requests: 2, note: "takes no images"},
		"the server refuses":   {model: "scripted/default", reads: 1, requests: 3, refuses: true, note: "takes no images"},
		"too many":             {model: "scripted/default", reads: 9, requests: 10, shown: models.MaxImages, note: "no longer shown"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, native.Runtime{})
			f.use(c.model)
			data := []byte(f.withImage())
			f.server.Handle(func(r modeltest.Request) reply {
				if c.refuses && bytes.Contains(r.Body, data) {
					return reply{Status: 500, Error: "image input is not supported"}
				} else if r.Turn < c.reads {
					return read
				}
				return reply{Text: "Done."}
			})
			f.answers("Done.", c.requests)
			f.heard(c.requests-1, c.note)
			if shown := bytes.Count(f.server.Requests()[c.requests-1].Body, data); shown != c.shown {
				t.Errorf("%d images were sent, want %d", shown, c.shown)
			}
		})
	}
}

func TestNearMissesRun(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offerFileTools()
		file := must.Write(t, filepath.Join(f.Dir, "a"), "one two three\n")
		f.script(call("edit", `{"file_path":"a","old_string":"one","new_string":"1"}`),
			call("edit", `{"path":"a","edits":"{\"oldText\":\"two\",\"newText\":\"2\"}"}`),
			call("edit", `{"path":"a","oldText":"three","newText":"3","regex":true}`), reply{Text: "Done."})
		f.answers("Done.", 4)
		f.heard(3, `no argument "regex"`)
		if got := must.Read(t, file); got != "1 2 three\n" {
			t.Errorf("the file is %q", got)
		}
	})
}

func TestWhatWasReadIsKnownAfterAResume(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offerFileTools()
		a, b := must.Write(t, filepath.Join(f.Dir, "a"), "old a\n"), must.Write(t, filepath.Join(f.Dir, "b"), "old b\n")
		f.script(call("read", `{"path":"a"}`), reply{Status: f.refusal(), Error: "refused"})
		f.fails("refused")
		f.offerFileTools()
		// The model has not seen the result of a read in the same reply.
		f.script(reply{}, reply{Calls: []modeltest.Call{
			{Name: "read", Args: `{"path":"b"}`}, {Name: "write", Args: `{"path":"a","content":"new"}`}, {Name: "write", Args: `{"path":"b","content":"new"}`},
		}}, reply{Text: "Done."})
		f.answersInTheEnd("Done.", 4)
		if got := must.Read(t, a) + "," + must.Read(t, b); got != "new,old b\n" {
			t.Errorf("the files are %q", got)
		}
	})
}
