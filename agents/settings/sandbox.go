package settings

import (
	"fmt"
	"slices"

	"gitbaton/agents/sandbox/network"
)

// networkKey is the one key under [sandbox] that a project may set, with approval.
const networkKey = "sandbox.network"

func (l *loader) setNetwork(s setting) error {
	var hosts []string
	if err := s.list(&hosts); err != nil {
		return err
	}
	for _, host := range hosts {
		if _, err := network.ParseRule(host); err != nil {
			return fmt.Errorf("holds %q; %w", host, err)
		}
	}
	if l.inProject() {
		l.settings.Sandbox.ProjectNetwork = hosts
	} else {
		l.settings.Sandbox.Network = hosts
	}
	return nil
}

// NetworkRules returns what the user has opened, and what they have approved of the project's.
func (s *Settings) NetworkRules() (rules []network.Rule) {
	hosts := s.Sandbox.Network
	if slices.ContainsFunc(s.Approvals(ApproveNetwork), s.Approved) {
		hosts = slices.Concat(hosts, s.Sandbox.ProjectNetwork)
	}
	for _, host := range hosts {
		rule, _ := network.ParseRule(host) // setNetwork has checked it
		rules = append(rules, rule)
	}
	return rules
}
