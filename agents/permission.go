package agents

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// permission is one rule of pi-subagents' or OpenCode's: allow, ask or deny for
// the uses of a tool that fit a pattern.
type permission struct {
	tool, uses, decision string
}

// readPermissions reads a decision for all tools, a map from tools to decisions
// or to maps of them, or OpenCode 2's list of rules.
func readPermissions(f source.Field) ([]permission, error) {
	var rules []permission
	var problems source.Problems
	add := func(tool, uses string, decision source.Field) {
		text, _ := decision.Text()
		text = strings.ToLower(text)
		if !slices.Contains([]string{"allow", "ask", "deny"}, text) {
			decision.Key = f.Key + " for " + tool
			problems.Add(f.Pos, decision.Must("allow, ask or deny"))
		}
		rules = append(rules, permission{ourToolName(tool), uses, text})
	}
	for _, item := range f.Items() {
		switch {
		case f.IsObject() && item.IsObject():
			for _, use := range item.Items() {
				add(item.Key, use.Key, use)
			}
		case f.IsObject():
			add(item.Key, "*", item)
		case item.IsObject():
			entries := map[string]source.Field{}
			for _, entry := range item.Items() {
				entries[entry.Key] = entry
			}
			action, resource, effect := entries["action"], entries["resource"], entries["effect"]
			if action.Value == nil || resource.Value == nil || effect.Value == nil {
				return nil, fmt.Errorf("each rule of %s needs action, resource and effect", f.Key)
			}
			add(action.Value.Value, resource.Value.Value, effect)
		default:
			add("*", "*", item)
		}
	}
	return rules, problems.Err()
}

// setPermissions withholds each tool that is not simply allowed. As in OpenCode,
// a later rule wins, and "edit" stands for writing too.
func setPermissions(d *definition, f source.Field) error {
	rules, err := readPermissions(f)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(rules, func(r permission) bool { return r.tool == "write" }) {
		for i, rule := range slices.Backward(rules) {
			if rule.tool == "edit" && (rule.decision != "allow" || slices.ContainsFunc(rules, permission.deniesAll)) {
				rules = slices.Insert(rules, i, permission{"write", rule.uses, rule.decision})
			}
		}
	}
	for i, rule := range rules {
		allowed := allowedBy(rules[i+1:])
		switch written := fmt.Sprintf("%s: %q: %s", rule.tool, rule.uses, rule.decision); {
		case rule.decision == "allow":
			d.permitted = append(d.permitted, allowedBy([]permission{rule})...)
		case slices.Contains(allowed, rule.tool):
		case rule.deniesAll():
			d.allowOnly = append(d.allowOnly, append(allowed, "contact_supervisor"))
		case rule.tool == "external_directory": // file tools never leave the worktree, but commands read outside it
			d.denials = append(d.denials, denial{pos: f.Pos, tool: "bash", partial: rule.tool})
		case rule.uses != "*":
			d.denials = append(d.denials, denial{pos: f.Pos, tool: rule.tool, partial: written})
		default:
			d.deny(f.Pos, rule.tool)
			excepted := slices.ContainsFunc(rules[i+1:], func(r permission) bool { return r.tool == rule.tool && r.decision == "allow" })
			if excepted {
				d.problems.Warnf(f.Pos, "%s is withheld: a tool is given whole or not at all, so its exceptions do not apply", rule.tool)
			} else if rule.decision == "ask" {
				d.problems.Warnf(f.Pos, "%s is withheld: nobody can be asked about each call", rule.tool)
			}
		}
	}
	return nil
}

func (p permission) deniesAll() bool { return p.tool == "*" && p.uses == "*" && p.decision != "allow" }

// allowedBy returns the tools that rules allow by name, for every use.
func allowedBy(rules []permission) []string {
	var tools []string
	for _, rule := range rules {
		if rule.decision == "allow" && rule.uses == "*" && rule.tool != "*" {
			tools = append(tools, rule.tool)
		}
	}
	return tools
}

// setPermissionMode reads Claude Code's key, of which two values narrow.
func setPermissionMode(d *definition, f source.Field) error {
	mode, _ := f.Text()
	switch source.FoldKey(mode) {
	case "default", "manual", "acceptedits", "auto", "bypasspermissions":
	case "plan":
		d.denyChanges(f.Pos)
	case "dontask": // it allows what Claude Code's own settings have approved, which is unknown here
		for _, tool := range []string{"edit", "write", "bash", "web_search", "fetch_content"} {
			d.denials = append(d.denials, denial{pos: f.Pos, tool: tool, partial: f.Key + ": " + mode})
		}
	default:
		return f.Must("default, acceptEdits, auto, bypassPermissions, dontAsk or plan")
	}
	return nil
}

func setReadOnly(d *definition, f source.Field) error {
	on, err := f.Bool()
	if on {
		d.denyChanges(f.Pos)
	}
	return err
}

// setRole reads pi-subagents' acceptanceRole, which takes no tool away.
func setRole(d *definition, f source.Field) error {
	role := source.FoldKey(f.Value.Value)
	d.ReadOnly = role == "readonly"
	if !d.ReadOnly && role != "writer" && !f.Off() {
		return f.Must("read-only or writer")
	}
	return nil
}

// denyChanges takes away the tools by which files change, a child's work too.
func (d *definition) denyChanges(pos source.Pos) {
	for _, tool := range []string{"edit", "write", "bash", "subagent"} {
		d.deny(pos, tool)
	}
}
