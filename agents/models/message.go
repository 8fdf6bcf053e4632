// Package models knows which models the user can reach and talks to them: the
// catalogue, Pi's models.json and auth.json, and one adapter per wire protocol
// behind [Registry.Complete], which also owns retries and stall detection.
package models

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

// Role says who a message is from. The values are those of Pi's sessions.
type Role string

// The roles of a conversation.
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "toolResult"
)

// Stop says why a reply ended. The values are those of Pi's sessions.
type Stop string

// The ways in which a whole reply ends.
const (
	StopEnd Stop = "stop"
	// StopTools means that the model called tools. A server that could not parse
	// the calls says so too, and delivers none.
	StopTools Stop = "toolUse"
	// StopLength means that the token limit cut the reply: its text is partial
	// and its tool calls must not be run.
	StopLength Stop = "length"
)

// PartKind says what a part holds. The values are those of Pi's sessions.
type PartKind string

// The kinds of part.
const (
	Text      PartKind = "text"
	Reasoning PartKind = "thinking"
	ToolCall  PartKind = "toolCall"
	// Picture occurs only in a tool result that is not an error.
	Picture PartKind = "image"
)

// Message is one turn of a conversation, in no provider's format.
type Message struct {
	Role  Role
	Parts []Part

	// Passing marks a user message that is neither a task nor the user's own
	// words, such as a warning, so a summary need not keep it whole.
	Passing bool

	// A tool result names the call that it answers.
	CallID, ToolName string
	IsError          bool

	// A reply names its author, since reasoning and signatures go back only to
	// the model that made them.
	Provider, Model string
	API             API
	Usage           Usage
	Stop            Stop
}

// Part is a piece of a message.
type Part struct {
	Kind PartKind
	Text string
	// Signature is the provider's opaque proof of its reasoning. A part of any
	// kind can carry one, and it must be stored with the part.
	Signature string
	// Redacted marks reasoning that exists only inside Signature.
	Redacted bool
	Call     *Call
	Image    *Image
}

// Call is a model's request to run a tool.
type Call struct {
	ID, Name string
	// Args is the JSON as the model wrote it, and may be malformed.
	Args string
}

// WellFormed reports whether the arguments are one JSON object.
func (c Call) WellFormed() bool {
	return strings.HasPrefix(strings.TrimSpace(c.Args), "{") && json.Valid([]byte(c.Args))
}

// Text returns the message's text as it was written. For a reply, see [Message.Answer].
func (m Message) Text() string {
	var texts []string
	for _, part := range m.Parts {
		if part.Kind == Text && part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	if m.API == GoogleGenerative { // Its parts are pieces of one text, cut anywhere.
		return strings.Join(texts, "")
	}
	return strings.Join(texts, "\n")
}

// Calls returns the message's tool calls, in order.
func (m Message) Calls() []Call {
	var calls []Call
	for _, part := range m.Parts {
		if part.Kind == ToolCall {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}

// ToolSpec is a tool as a model sees it.
type ToolSpec struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage
}

// Request is a conversation for a model to continue.
type Request struct {
	System   string
	Messages []Message
	Tools    []ToolSpec
	// CacheKey names the conversation, for providers that route by it.
	CacheKey string
	// SharedPrefix is a start of the first message that other conversations have
	// too, after the same tools and system prompt. It is marked for caching, they
	// share one key, and only one is sent until its reply begins.
	SharedPrefix string
	// Admit, if set, runs before every attempt. Its error is returned as it is.
	Admit func(context.Context) error
	// OnUsage, if set, is told what each attempt consumed, as soon as it ends.
	OnUsage func(Usage)
	// OnText, if set, is given the reply's reasoning and text, piece by piece.
	OnText func(piece string)
	// OnRetry, if set, is told of each failed attempt that will be repeated.
	OnRetry func(why error, wait time.Duration)
}

// Usage is what requests consumed. Input excludes tokens that were read from
// or written to a cache; Output includes reasoning.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int
	// Cost is in dollars.
	Cost float64
	// Unpriced means that some of the cost is unknown, so Cost is a lower bound.
	Unpriced bool
	// Plan means that all which is unpriced was drawn from a subscription.
	Plan bool
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Cost:       u.Cost + v.Cost,
		Unpriced:   u.Unpriced || v.Unpriced,
		Plan:       (u.Plan || v.Plan) && u.Plan == u.Unpriced && v.Plan == v.Unpriced,
	}
}

// InputTotal returns all input tokens, cached or not.
func (u Usage) InputTotal() int { return u.Input + u.CacheRead + u.CacheWrite }
