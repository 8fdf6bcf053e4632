//go:build peers

package main

import "testing"

func TestPiNoArrangementPassesTheGate(t *testing.T) {
	p := newPlayground(t, map[string]string{
		"db.go":                      "query()\n",
		".pi/baton.toml":             "[hooks.pre-push]\nchain = \"hosted\"\n",
		".pi/chains/hosted.chain.md": "## hosted\nReview it.\n",
		".pi/agents/hosted.md":       "---\ntools: read\nruntime: pi\n---\nYou are the hosted reviewer.\n",
	})
	checkArrangements(t, p, *arrangements/4, "hosted reviewer")
}
