package main

import "testing"

// TestRestrictions runs the scripts about keys that narrow what a run may do.
func TestRestrictions(t *testing.T) { runScripts(t, "testdata/restrictions", nil) }
