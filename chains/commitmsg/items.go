package commitmsg

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// mostListed is how many items or files a message names.
const mostListed = 10

// foldItems puts one part in place of the items of a fan-out over paths. They all
// did the one task, and hundreds of their messages would say less than it does.
func (w Work) foldItems(parts []part) []part {
	isItem := func(p part) bool { return p.itemIn != nil }
	items := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !isItem(p) })
	if len(items) < 2 {
		return parts
	}
	folded, run := part{step: items[0].step}, items[len(items)-1].itemIn
	counts := map[string]int{}
	for _, item := range items {
		folded.paths = append(folded.paths, item.paths...)
		counts[item.Subject]++
		if counts[item.Subject] > len(items)/2 {
			folded.Subject = item.Subject
		}
	}
	task := strings.NewReplacer("{path}", "each path", "{dir}", "each folder").Replace(run.Task)
	folded.Subject = cmp.Or(folded.Subject, w.style.Message(Change{Title: shorten(plainSubject(Split(task).Subject)), Task: TaskOf(run), Paths: folded.paths}).Subject)
	var body []string
	if !strings.Contains(strings.ToLower(folded.Subject), strings.ToLower(plainSubject(task))) {
		body = append(body, task)
	}
	body = append(body, run.Asked()...)
	body = append(body, gitops.OneLine(fmt.Sprintf("Done for %d paths, each on its own. It changes %s.", len(items), list.UpTo(mostListed, folded.paths))))
	folded.Body = parse("-\n\n"+strings.Join(body, "\n\n"), TaskOf(run)).Body
	at := slices.IndexFunc(parts, isItem)
	return slices.Insert(slices.DeleteFunc(parts, isItem), at, folded)
}

// without returns the message for a change that lacks some items, which must not read as that of the whole.
func (m Message) without(missing []trail.Missing) Message {
	note := "The work on these failed, and is left out: " + list.UpTo(mostListed, trail.ItemsOf(missing)) + "."
	return m.noted(fmt.Sprintf(" (all but %d)", len(missing)), note)
}

// noted adds to the subject, and puts a note before the body.
func (m Message) noted(suffix, note string) Message {
	body := trail.Inert(layOut(gitops.OneLine(note)), "") + "\n\n" + m.Body
	return Message{Subject: m.Subject + suffix, Body: strings.TrimSpace(body)}
}

// OfBranch returns the message for the nth of a split's branches. It closes no
// issue, since the others may not have been merged.
func (w Work) OfBranch(m Message, place string, n, of int) Message {
	note := fmt.Sprintf("This is part %d of %d. Each can be merged without the others.", n, of)
	if len(w.missing) > 0 {
		note += " The work on these failed, and is in no part: " + list.UpTo(mostListed, trail.ItemsOf(w.missing)) + "."
	}
	suffix := fmt.Sprintf(" (%d/%d)", n, of)
	if placed := fmt.Sprintf(" (%d/%d, %s)", n, of, trail.Inert(gitops.OneLine(place), "")); place != "" && length(m.Subject+placed) <= width && !strings.Contains(m.Subject, path.Base(place)) {
		suffix = placed
	}
	return m.inert("").noted(suffix, note)
}
