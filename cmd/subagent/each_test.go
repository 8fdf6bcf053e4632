package subagent

import (
	"testing"

	"gitbaton/agents/models/modeltest"
)

func TestEachSampleRetryAndSplit(t *testing.T) {
	f := newFixture(t, map[string]string{
		".pi/agents/builder.md": "---\nname: builder\ndescription: d\ntools: write\n---\nYou are the builder.\n",
		"a.txt":                 "", "b.txt": "", "c.txt": "",
	})
	writes := func(match, name string) {
		f.server.On(match, calls("write", `{"path":"`+name+`","content":"new\n","overwrite":true}`), modeltest.Reply{Text: "Built."})
	}
	writes("alone: a.txt", "a.txt")
	writes("alone: b.txt", "b.txt")
	f.server.On("alone: c.txt", modeltest.Reply{Status: 400})
	f.refuses(`{"each":{"paths":"*.txt"}}`, "each needs task")
	f.refuses(`{"each":{"paths":["*.txt"],"sampel":1},"task":"Renew"}`, "sampel")
	f.says(`{"each":{"paths":"*.txt","sample":1},"agent":"builder","task":"Renew"}`, "paused", "1 of 3 items", "+new", "show the user")
	f.says(`{"action":"resume"}`, "incomplete", "c.txt (1.3-builder)", "Tell the user what is lacking")
	f.says(`{"action":"land","split":5}`, "/2-b-txt", "It lacks these items, which failed: c.txt")
	writes("alone: c.txt", "c.txt")
	f.says(`{"action":"continue"}`, ": done", `Changed "c.txt"`)

	f.server.On("Break", modeltest.Reply{Status: 400})
	writes("Build", "a.txt")
	f.says(`{"tasks":[{"agent":"builder","task":"Build"},{"agent":"builder","task":"Break"}],"onFailure":"skip"}`, "incomplete")
}
