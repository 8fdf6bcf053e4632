package runtime

import (
	"gitbaton/agents"
	"gitbaton/agents/session"
)

// TRANSITIONAL: this file goes once its callers use session, native and pi.
var (
	ReadSession     = session.Read
	Spent           = session.Spent
	Charged         = session.Charged
	Follow          = session.Follow
	Reference       = session.Quote
	FindPi          func() (string, error)
	CheckExtensions func(*agents.Agent, string) error
	Transitional    func(pi bool) Runtime
)
