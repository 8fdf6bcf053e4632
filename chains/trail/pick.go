package trail

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNoStep means that no step of a run goes by a name.
var ErrNoStep = errors.New("no step")

// Pick returns the step that name stands for: its id, its position, or its
// agent if that has only one.
func (a Account) Pick(name string) (StepAccount, error) {
	var all, matches []string
	var found StepAccount
	for _, step := range a.InOrder() {
		if string(step.ID) == name || string(step.ID.Position()) == name {
			return step, nil
		}
		if all = append(all, string(step.ID)); step.Agent == name && name != "" || strings.HasPrefix(string(step.ID), name+".") {
			matches, found = append(matches, string(step.ID)), step
		}
	}
	switch len(matches) {
	case 0:
		return found, fmt.Errorf("run %s has %w %q; its steps are %s", a.ID, ErrNoStep, name, ShortList(all))
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%q stands for %d steps; name one of %s", name, len(matches), ShortList(matches))
}

// ShortList lists names, or the first few of many.
func ShortList(names []string) string {
	const most = 8
	if more := len(names) - most; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), more)
	}
	return strings.Join(names, ", ")
}
