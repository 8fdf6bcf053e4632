// Package mcp serves the subagent tool to other coding agents: over the Model
// Context Protocol, and through an extension for Pi that speaks it.
package mcp

import (
	"context"
	_ "embed"
	"errors"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gitbaton/cmd/subagent"
)

// detailsKey holds a result's subagent.Details in its _meta. They are not its
// structuredContent, which hosts give to their model in place of the short text.
const detailsKey = "git-baton/details"

// instructions lead a model to the tool where its host shows only the name.
//
//go:embed instructions.md
var instructions string

// Serve answers a client until in ends or ctx does. Either stops the runs
// under way, and Serve returns once their work is committed.
func Serve(ctx context.Context, supervisor subagent.Supervisor, version string, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "git-baton", Version: version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	spec := supervisor.Tool()
	server.AddTool(&sdk.Tool{Name: spec.Name, Description: spec.Description, InputSchema: spec.Schema},
		func(callCtx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			// The SDK waits for calls when it is closed, and does not cancel them.
			callCtx, cancel := context.WithCancel(callCtx)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			return answer(callCtx, supervisor, request), nil
		})
	err := server.Run(ctx, newTransport(in, out))
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// answer makes one call. A mistake is a result, which the model gets to see.
func answer(ctx context.Context, supervisor subagent.Supervisor, request *sdk.CallToolRequest) *sdk.CallToolResult {
	result := &sdk.CallToolResult{}
	supervisor.OnDetails = func(details subagent.Details) { result.Meta = sdk.Meta{detailsKey: details} }
	if token := request.Params.GetProgressToken(); token != nil {
		progress := startProgress(ctx, request.Session, token)
		defer progress.stop()
		supervisor.Frontend.Watch = progress.watch
	}
	text, err := supervisor.Tool().Call(ctx, request.Params.Arguments)
	if err != nil {
		text, result.IsError = err.Error(), true
	}
	result.Content = []sdk.Content{&sdk.TextContent{Text: text}}
	return result
}
