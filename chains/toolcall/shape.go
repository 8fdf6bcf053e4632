package toolcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gitbaton/agents/source"
	"gitbaton/chains"
)

// shape names the one way in which the call says what to run.
func (a *Arguments) shape() (string, error) {
	var given []string
	for name, there := range map[string]bool{
		"each": len(a.Each.Globs) > 0, "agent": a.Agent != "" && len(a.Each.Globs) == 0,
		"tasks": len(a.Tasks) > 0, "chain": len(a.Chain) > 0, "chainName": a.ChainName != "", "expression": a.Expression != "",
	} {
		if there {
			given = append(given, name)
		}
	}
	slices.Sort(given)
	switch {
	case len(given) == 0:
		return "", errors.New(`say what to run, as in {"agent": "scout", "task": "Map the login code"}, or with tasks, chain or chainName; {"action": "list"} names the agents and chains`)
	case len(given) > 1:
		return "", fmt.Errorf("give only one of %s", strings.Join(given, " and "))
	case given[0] == "each" && a.Options["onFailure"] != nil:
		return "", errors.New("onFailure belongs inside each, where skip is the default")
	case len(a.Options) > 0 && given[0] != "agent" && given[0] != "tasks":
		return "", fmt.Errorf("%s belongs on a step, not beside %s", slices.Sorted(maps.Keys(a.Options))[0], given[0])
	}
	return given[0], nil
}

// inline reads agent, tasks or chain. All three become the text of a chain
// file, so that a step means here exactly what it means there.
func (a *Arguments) inline() (*chains.Chain, error) {
	if a.Agent == "sh" {
		return nil, errors.New(`sh is no agent; a command is an entry of chain, as in {"sh": "go test ./..."}`)
	}
	entries := a.Chain
	if len(entries) == 0 {
		entry := maps.Clone(a.Options)
		if a.Agent != "" {
			entry["agent"], _ = json.Marshal(a.Agent)
			// The task is the run's, so that braces in it stay text.
			entry["task"] = json.RawMessage(`"{task}"`)
		} else {
			entry["parallel"], _ = json.Marshal(a.Tasks) // valid: it was decoded
		}
		text, _ := json.Marshal(entry)
		entries = []json.RawMessage{text}
	}
	// An entry to a line, so that a problem's line is the number of its entry.
	text := bytes.NewBufferString(`{"chain":[`)
	for _, entry := range entries {
		if err := json.Compact(text, entry); err != nil {
			return nil, err
		}
		text.WriteString(",\n")
	}
	chain, problems := chains.ParseJSON("", text.String()+"]}")
	// An option that a file would only be warned of, a model can correct at once.
	if len(problems) > 0 {
		return nil, a.Locate(problems)
	}
	// As with a file, a task that no step places goes to them all.
	chain.Saved = a.Task != "" && a.Agent == ""
	return chain, nil
}

// Locate words the problems of an inline chain for a caller who saw no file.
func (a *Arguments) Locate(err error) error {
	problems, ok := errors.AsType[source.Problems](err)
	if !ok || a.Expression != "" {
		return err
	}
	lines := make([]string, len(problems))
	for i, problem := range problems {
		switch {
		case problem.File != "":
			lines[i] = problem.Error()
		case len(a.Chain) > 0 && problem.Line > 0:
			lines[i] = "entry " + strconv.Itoa(problem.Line) + " of chain: " + problem.Message
		default:
			lines[i] = problem.Message
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// Work returns the chain and the task that the call names, in any shape.
func (a *Arguments) Work(saved func() *chains.Set) (x *chains.Expression, err error) {
	shape, err := a.shape()
	if err != nil {
		return nil, err
	}
	x = &chains.Expression{Task: a.Task}
	switch shape {
	case "expression":
		x, err = parseTyped(clarifyFlag().ReplaceAllString(a.Expression, "$1"), saved)
		if err == nil && strings.TrimSpace(a.Task) != "" {
			err = errors.New(`an expression holds its own task, after "--"; leave task out`)
		}
	case "each":
		each := chains.Each(a.Each)
		each.Agent = cmp.Or(each.Agent, a.Agent)
		if x, err = each.Expression(a.Task); err == nil && x.Task == "" {
			err = errors.New("each needs task: what is to be done for each path")
		}
	case "chainName":
		x.Chain, err = saved().Get(a.ChainName)
	default:
		x.Chain, err = a.inline()
		if err == nil && x.Task == "" {
			first := slices.Collect(x.Chain.Steps())[0]
			if !slices.Contains(chains.Variables(first.Task), "task") {
				x.Task = cmp.Or(first.Task, first.Sh)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return x, a.limitConcurrency(x.Chain.Entries)
}

// clarifyFlag finds --clarify among the flags that may end a typed line.
func clarifyFlag() *regexp.Regexp {
	return regexp.MustCompile(`\s--clarify((?:\s+--(?:bg|fork))*)\s*$`)
}

// parseTyped reads a line as it is typed in Pi.
func parseTyped(line string, saved func() *chains.Set) (x *chains.Expression, err error) {
	command, rest := firstWord(line)
	if command != "/run-chain" {
		return chains.ParseExpression(chains.FormChain, line)
	}
	name, task := firstWord(rest)
	if name == "" || name == "--" {
		return nil, errors.New("usage: /run-chain NAME -- TASK")
	}
	if word, after := firstWord(task); word == "--" {
		task = after
	}
	x = chains.TaskExpression(task)
	x.Chain, err = saved().Get(name)
	return x, err
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// limitConcurrency applies the call's limit to the groups that set none.
func (a *Arguments) limitConcurrency(entries []chains.Entry) error {
	if a.Concurrency < 0 || a.Concurrency > chains.MaxConcurrency {
		return fmt.Errorf("concurrency must be from 1 to %d", chains.MaxConcurrency)
	}
	for _, entry := range entries {
		switch {
		case entry.Group != nil:
			entry.Group.Concurrency = cmp.Or(entry.Group.Concurrency, a.Concurrency)
		case entry.FanOut != nil:
			entry.FanOut.Concurrency = cmp.Or(entry.FanOut.Concurrency, a.Concurrency)
		case entry.Loop != nil:
			_ = a.limitConcurrency(entry.Loop.Entries) // the limit passed above
		}
	}
	return nil
}
