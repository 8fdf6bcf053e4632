package tools

import "gitbaton/agents/tools/web"

// Web is TRANSITIONAL.
type Web = web.Provider

// BraveKey is TRANSITIONAL.
const BraveKey = web.KeyVariable
