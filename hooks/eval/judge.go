package eval

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/source"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/hooks/eval/mine"
	"gitbaton/hooks/store"
)

//go:embed prompts
var promptFiles embed.FS

var prompt = agents.Texts(promptFiles)

// judgements holds the judge's answers, by its model and all that it was asked about.
const judgements store.Table[judgement] = "eval-judgements"

// judgement is the judge's word on the findings that land on a bug.
type judgement struct {
	// Same numbers, from 1, those that describe the bug. It is nil if the answer could not be read.
	Same   []int  `json:"same"`
	Reason string `json:"reason"`
}

// judge is the model that tells a catch from a finding in the right place. A nil one is asked nothing.
type judge struct {
	user    *engine.Engine
	model   models.Choice
	limit   *spend.Limit
	noCache bool
}

func newJudge(user *engine.Engine, request Request, outer *spend.Limit) (*judge, error) {
	if i := slices.IndexFunc(request.Cases, func(c mine.Case) bool { return c.Kind == mine.Bug && c.Fix == "" }); i >= 0 {
		return nil, fmt.Errorf(`the bug %.10s has no "fix" to compare findings with; give it one`, request.Cases[i].Commit)
	}
	resolved, err := user.Planner.ResolveStep(&chains.Step{}, &agents.Agent{Name: "the judge"}, trail.Options{Model: request.Judge})
	if err != nil {
		return nil, err
	}
	if _, direct := resolved.Runtime.(native.Runtime); !direct {
		return nil, fmt.Errorf("%s runs through %s; choose a model that git-baton calls itself", request.Judge, resolved.Runtime.Name())
	}
	return &judge{user: user, model: resolved.Models[0], limit: outer, noCache: request.NoCache}, nil
}

func (j *judge) key(t *trial) string {
	asked, _ := json.Marshal(t.hits()) // it is plain data
	return store.Digest(j.model.String(), fmt.Sprint(j.model.Thinking), prompt("judge.md", nil), t.Fix, string(asked))
}

// pending reports whether the judge has yet to be paid for a trial.
func (j *judge) pending(t *trial) bool {
	if j == nil || len(t.hits()) == 0 {
		return false
	}
	_, found := judgements.Get(j.user.Repo, j.key(t))
	return !found
}

// confirm gives a trial with findings on its bug a judgement, or the reason for having none.
func (j *judge) confirm(ctx context.Context, t *trial) {
	if j == nil || len(t.hits()) == 0 {
		return
	}
	answer, found := judgements.Get(j.user.Repo, j.key(t))
	if !found || j.noCache {
		if answer, t.judgeErr = j.ask(ctx, t); t.judgeErr != nil {
			return
		}
		t.judgeErr = judgements.Put(j.user.Repo, j.key(t), answer)
	}
	if answer.Same == nil {
		t.judgeErr = errors.New("its answer could not be read")
	}
	t.judgement = &answer
}

func (j *judge) ask(ctx context.Context, t *trial) (judgement, error) {
	question, err := j.question(ctx, t)
	if err != nil {
		return judgement{}, err
	}
	const bytesPerToken, shortReply = 4, 200
	settle, err := j.limit.Reserve(ctx, spend.Estimate(j.model.Model, len(question)/bytesPerToken, shortReply))
	if err != nil {
		return judgement{}, err
	}
	message := models.Message{Role: models.User, Parts: []models.Part{{Kind: models.Text, Text: question}}}
	reply, err := j.user.Models.Complete(ctx, j.model, models.Request{System: prompt("judge.md", nil), Messages: []models.Message{message}})
	settle(spend.Of(reply.Usage))
	return readJudgement(j.user.Models.Mask(reply.Answer()), len(t.hits())), err
}

func (j *judge) question(ctx context.Context, t *trial) (string, error) {
	type numbered struct {
		Finding
		Number int
	}
	fix, err := FixOf(ctx, j.user.Repo, t.Case)
	asked := struct {
		Fix
		Findings []numbered
	}{Fix: fix}
	for i, f := range t.hits() {
		asked.Findings = append(asked.Findings, numbered{f, i + 1})
	}
	j.user.Models.LearnKey(ctx, j.model.Model)
	return j.user.Models.Mask(prompt("question.md", asked)), err
}

// readJudgement reads the last object of an answer that has a list of findings' numbers.
func readJudgement(answer string, findings int) (read judgement) {
	for start, end := range source.JSONValues(answer) {
		var next judgement
		err := json.Unmarshal([]byte(answer[start:end]), &next)
		if err == nil && next.Same != nil && !slices.ContainsFunc(next.Same, func(n int) bool { return n < 1 || n > findings }) {
			read = next
		}
	}
	return read
}
