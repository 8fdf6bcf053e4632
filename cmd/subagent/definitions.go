package subagent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/cmd/doctor"
)

// Offer is an agent or a chain that can be run by name.
type Offer struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (c *call) list(context.Context) (string, error) {
	d, err := c.app.Definitions()
	if err != nil {
		return "", err
	}
	return c.details.offer(d.Agents, d.Chains()), nil
}

// offer lists what can be run, and what cannot with the reason.
func (d *Details) offer(known *agents.Set, saved *chains.Set) string {
	var reasons []string
	offer := func(offers *[]Offer, name, description string, unusable error) {
		const brief = 160
		if unusable != nil {
			reasons = append(reasons, "- "+name+": "+trail.Brief(unusable.Error(), brief))
		} else {
			*offers = append(*offers, Offer{name, trail.Brief(description, brief)})
		}
	}
	for _, agent := range known.All() {
		unusable := agent.Problems.Err()
		if agent.Disabled {
			unusable = errors.New("disabled")
		}
		offer(&d.Agents, agent.Name, agent.Description, unusable)
	}
	for _, chain := range saved.All() {
		unusable := chain.Problems.Err()
		if chain.Unavailable != "" {
			unusable = errors.New(chain.Unavailable)
		}
		offer(&d.Chains, chain.Name, chain.Description, unusable)
	}
	text := offerLines("Agents", d.Agents) + offerLines("Chains", d.Chains)
	if len(reasons) > 0 {
		text += "Cannot run:\n" + lines(reasons)
	}
	return text
}

func offerLines(heading string, offers []Offer) string {
	list := []string{heading + ":"}
	for _, offer := range offers {
		list = append(list, strings.TrimSuffix("- "+offer.Name+": "+offer.Description, ": "))
	}
	return lines(list)
}

func (c *call) get(context.Context) (string, error) {
	if (c.args.Agent == "") == (c.args.ChainName == "") {
		return "", errors.New("get needs one of agent and chainName")
	}
	d, err := c.app.Definitions()
	if err != nil {
		return "", err
	}
	if c.args.ChainName != "" {
		chain, err := d.Chains().Get(c.args.ChainName)
		if err != nil {
			return "", err
		}
		text, err := trail.EncodeJSON(chain, "")
		return cut(string(text), longestText, "git baton chains show "+chain.Name+" --json"), err
	}
	agent, err := d.Agents.Describe(c.args.Agent)
	if err != nil {
		return "", err
	}
	agent.Origins = nil
	text, err := trail.EncodeJSON(agent, "")
	return cut(string(text), longestText, "git baton agents show "+agent.Name), err
}

// doctor gives what is wrong in full, and of what is well only the area.
func (c *call) doctor(ctx context.Context) (string, error) {
	var wrong, well []string
	for _, finding := range doctor.Examine(ctx, c.app) {
		if finding.Level == doctor.OK {
			well = append(well, finding.Area)
			continue
		}
		wrong = append(wrong, strings.TrimSuffix(fmt.Sprintf("%s, %s: %s. Fix: %s", finding.Level, finding.Area, finding.Message, finding.Fix), ". Fix: "))
	}
	return cut(lines(wrong), longestAnswer, "git baton doctor") + "Checks that passed: " + strings.Join(slices.Compact(well), ", "), nil
}

func (c *call) disable(context.Context) (string, error) {
	if c.args.Agent == "" {
		return "", errors.New("disable needs agent")
	}
	change, err := c.app.Disable(c.args.Agent, c.args.AgentScope == agents.Project)
	if err == nil && !change.Agent.Disabled {
		err = fmt.Errorf("%s is not disabled: %s says otherwise", c.args.Agent, change.Agent.Origins["disabled"])
	}
	return c.args.Agent + " is disabled.", err
}

func (c *call) enable(context.Context) (string, error) {
	if c.args.Agent == "" {
		return "", errors.New("enable needs agent")
	}
	_, err := c.app.Enable(c.args.Agent)
	return c.args.Agent + " is enabled.", err
}
