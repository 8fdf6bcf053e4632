package engine

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"gitbaton/agents/settings"
	"gitbaton/chains/trail"
)

// askedFile, in a shard's local folder, holds the approvals for want of which it was refused.
const askedFile = "asked.json"

// checkApproved fails unless the worker's approvals are granted, and then leaves them for `trust` to find.
func (w *Worker) checkApproved() error {
	refusal := w.x.engine.Planner.CheckApproved(w.Approvals)
	if refusal == nil {
		return nil
	}
	text, err := json.Marshal(w.Approvals)
	if err == nil {
		err = trail.ReplaceLocal(filepath.Join(w.x.Trail.Local(), askedFile), text)
	}
	return errors.Join(refusal, err)
}

// AskedByShards returns the approvals that workers in this clone have been refused for.
func AskedByShards(ctx context.Context, runs *trail.Trail) (asked []settings.Approval, err error) {
	heads, err := runs.Heads(ctx)
	for _, head := range heads {
		for _, shard := range runs.ShardsOf(head.ID) {
			var approvals []settings.Approval
			// Most shards were never refused, and have no such file.
			if text, err := os.ReadFile(filepath.Join(shard.Local(head.ID), askedFile)); err == nil && json.Unmarshal(text, &approvals) == nil {
				asked = append(asked, approvals...)
			}
		}
	}
	return asked, err
}
