package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/plan"
)

// takeOutput finds the answer in a reply, and the step's output. It prefers a file
// that the agent wrote to its text, which is then often no more than "Done."
func (c *answerCheck) takeOutput(ctx context.Context, reply models.Message) (feedback string, err error) {
	file, _, err := c.files.writtenHandoff(ctx)
	if err != nil {
		return "", err
	}
	wrote := strings.TrimSpace(file) != ""
	c.answer = c.attempt.takeCommitMessage(reply.Answer())
	c.output = c.answer
	if c.data == nil {
		if wrote {
			c.output = file
		}
		return "", nil
	}

	submitted, err := c.submittedValue(reply)
	if err != nil {
		return c.sendBack(err)
	}
	switch {
	case submitted != "":
		c.answer, c.output = submitted, submitted
	case wrote && (c.parses(file) || !c.parses(c.answer)):
		c.output = file
	}
	c.beside = []string{reply.Statement(), file}
	for _, call := range reply.Calls() {
		// A call of a tool that does not exist may be an answer under the wrong name.
		if call.Name != plan.StructuredTool && !c.agent.Has(call.Name) {
			c.beside = append(c.beside, call.Args)
		}
	}
	// Ambiguity is tested here, since the completion guard saves the output without what came beside it.
	_, err = c.data.Parse(c.output, c.beside...)
	if !errors.Is(err, chains.ErrAmbiguous) {
		return "", nil
	}
	if wrote {
		err = fmt.Errorf("%w; the file %s counts as part of the answer, and must agree with it", err, c.files.handoff)
	}
	return c.sendBack(err)
}

func (c *answerCheck) parses(text string) bool {
	_, err := c.data.Parse(text)
	return err == nil
}

// submittedValue returns the one value that a reply gives structured_output, or
// "" if it has no such call.
func (c *answerCheck) submittedValue(reply models.Message) (string, error) {
	submitted := ""
	for _, call := range reply.Calls() {
		if call.Name != plan.StructuredTool {
			continue
		}
		value, err := c.valueOf(call.Args)
		if err != nil {
			return "", err
		}
		if submitted != "" && value != submitted && !chains.SameJSON([]byte(value), []byte(submitted)) {
			return "", fmt.Errorf("%w: %s was called with different values", chains.ErrAmbiguous, plan.StructuredTool)
		}
		submitted = value
	}
	return submitted, nil
}

// valueOf returns the value in the arguments of structured_output.
func (c *answerCheck) valueOf(args string) (string, error) {
	if err := json.Unmarshal([]byte(args), new(json.RawMessage)); err != nil {
		return "", fmt.Errorf("the arguments of %s are not JSON: %w", plan.StructuredTool, err)
	}
	value := gjson.Get(args, "value")
	if !value.Exists() || gjson.Get(args, "@keys.#").Int() != 1 {
		return "", fmt.Errorf(`%s takes exactly one argument, "value"`, plan.StructuredTool)
	}
	// Some models write the JSON inside a string.
	if value.Type == gjson.String && !c.parses(value.Raw) && json.Valid([]byte(value.Str)) {
		return value.Str, nil
	}
	return value.Raw, nil
}

// structuredOutput is the tool that gives a final answer as JSON. Running it does
// nothing: takeOutput reads all of a reply's calls together.
func (c *answerCheck) structuredOutput() tools.Tool {
	value := json.RawMessage(`{"type":"object"}`)
	// A schema with references would lose their root here; the task has it.
	if embeddable(c.data.Schema) {
		value = c.data.Schema
	}
	return tools.Tool{
		ToolSpec: models.ToolSpec{
			Name:        plan.StructuredTool,
			Description: "Give your whole final answer as JSON, in one call. This ends your work.",
			Schema:      fmt.Appendf(nil, `{"type":"object","properties":{"value":%s},"required":["value"]}`, value),
		},
		Repeatable: true,
		Call:       func(context.Context, json.RawMessage) (string, error) { return "Received.", nil },
	}
}

func embeddable(schema json.RawMessage) bool {
	return schema != nil && !strings.Contains(string(schema), `"$ref"`)
}
