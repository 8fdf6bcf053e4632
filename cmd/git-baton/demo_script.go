package main

import (
	"embed"
	"time"

	"gitbaton/agents/models/modeltest"
)

// demoFiles holds the demo's repository, and what its agents answer.
//
//go:embed demo/shop demo/answers
var demoFiles embed.FS

// demoHistory commits the repository's files, and pushes all but the last commit.
//
//go:embed demo/history.sh
var demoHistory string

// demoScene is a command that the demo shows and runs.
type demoScene struct {
	// heading is empty where the command belongs to the scene before.
	heading, command string
	fails            bool
	agents           []demoAgent
}

// demoAgent scripts the conversations that hold match: a turn for each call, and
// then the answer in that file.
type demoAgent struct {
	match, answer string
	calls         []modeltest.Call
}

const demoChain = `git baton chain 'scout "Find why the receipts are wrong"
    -> planner "Plan the fix"
    -> (worker "Pad the cents" | worker "Discount from ten items on")
    -> reviewer "Review the fix"'`

func demoScenes() []demoScene {
	type calls = []modeltest.Call
	read := func(path string) modeltest.Call { return modeltest.Call{Name: "read", Args: `{"path":"` + path + `"}`} }
	edit := func(path, from, to string) modeltest.Call {
		return modeltest.Call{Name: "edit", Args: `{"path":"` + path + `","edits":[{"oldText":"` + from + `","newText":"` + to + `"}]}`}
	}
	check := modeltest.Call{Name: "bash", Args: `{"command":"sh check.sh"}`}
	return []demoScene{
		{heading: "1. Your last commit has a bug, and the review gate stops the push", command: "git baton hooks install"},
		{command: "git push", fails: true, agents: []demoAgent{
			{"You are the gate's", "finding.json", calls{read("README.md")}},
		}},
		{heading: "2. The checks fail twice, so five agents look into it", command: "sh check.sh", fails: true},
		{command: demoChain, agents: []demoAgent{
			{"You are the scout", "scout.md", calls{check, read("money.sh"), read("price.sh")}},
			{"You are the planner", "planner.md", calls{read("README.md")}},
			{"Pad the cents", "money.md", calls{read("money.sh"), edit("money.sh", "%d.%d", "%d.%02d")}},
			{"Discount from ten items on", "price.md", calls{read("price.sh"), edit("price.sh", "-gt", "-ge")}},
			{"You are the reviewer", "reviewer.md", calls{check}},
		}},
		{heading: "3. A follow-up goes to the last worker, and is reviewed too", command: "git baton continue 'Also check that nine items get no discount'", agents: []demoAgent{
			// The worker's conversation goes on, so its first three turns are past.
			{"Discount from ten items on", "check.md", calls{3: read("check.sh"), edit("check.sh", "expect 10", `expect 9 125 '$11.25'\nexpect 10`)}},
			{"You are the reviewer", "reviewer-again.md", calls{check}},
		}},
		{heading: "4. Only landing changes your files", command: "git baton land"},
		{command: "sh check.sh"},
		{heading: "5. Now the push passes", command: "git push --quiet", agents: []demoAgent{
			{"You are the gate's", "no-finding.json", nil},
		}},
		{heading: "6. Each step is a commit", command: "git log --graph --oneline"},
	}
}

// script gives the scene's agents their turns, each after a pause.
func (scene demoScene) script(server *modeltest.Server, pause time.Duration) error {
	for _, agent := range scene.agents {
		answer, err := demoFiles.ReadFile("demo/answers/" + agent.answer)
		if err != nil {
			return err
		}
		var replies []modeltest.Reply
		for _, call := range agent.calls {
			replies = append(replies, modeltest.Reply{Calls: []modeltest.Call{call}, Delay: pause})
		}
		server.On(agent.match, append(replies, modeltest.Reply{Text: string(answer), Delay: pause})...)
	}
	return nil
}
