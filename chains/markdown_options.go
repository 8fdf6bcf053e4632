package chains

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gitbaton/agents/source"
)

// read sets the section's options and returns its task. The two are told
// apart line by line, and where a line could be either, its value decides.
func (s section) read(keys fields, problems *source.Problems) string {
	seen := map[string]bool{}
	started, gap := false, false // an option has come; a blank line has followed it
	i := 0
	for ; i < len(s.lines); i++ {
		line := strings.TrimSpace(s.lines[i])
		if line == "" {
			gap = started
			continue
		}
		v := value{pos: source.Pos{File: s.pos.File, Line: s.pos.Line + 1 + i}, problems: problems}
		var ok bool
		if v.key, v.text, ok = cutOption(line); !ok {
			if key := markedUpOption(line, keys); key != "" {
				warnReadAsTask(v, key)
			}
			break
		}
		v.quoted = !strings.HasSuffix(line, v.text) && strings.ContainsAny(line[len(line)-1:], "\"'`")
		key, known := source.FindKey(v.key, keys)
		capital := unicode.IsUpper(rune(v.key[0]))
		if !known {
			// Taken for the start of the task, "tools: read, grep" would restrict nothing.
			restricts := !capital && slices.ContainsFunc(restrictingKeys(), func(key string) bool { return source.SameKey(key, v.key) }) &&
				looksLikeValue(v.key, strings.Trim(v.text, "[]"), gap)
			if !restricts && (capital || gap || !s.isUnknownOption(i, keys, started)) {
				break
			}
		} else if gap && (capital || seen[key]) || (capital || gap) && !looksLikeValue(key, v.text, gap) {
			if !capital || key == "verify" {
				warnReadAsTask(v, key)
			}
			break
		}
		started = true
		if v.text == "" {
			if items := listItems(s.lines[i+1:]); len(items) > 0 {
				i += len(items)
				v.text = string(encode(items))
				v = v.structured()
			} else if known {
				continue // left out, so inherited
			}
		}
		if known && seen[key] && key != "verify" {
			v.errorf("is given twice for this step")
			continue
		}
		seen[key] = true
		keys.set(v)
	}
	return strings.TrimSpace(strings.Join(s.lines[i:], "\n"))
}

func warnReadAsTask(v value, key string) {
	v.problems.Warnf(v.pos, "this line is read as the start of the task; as an option it would be %q, right under the heading or the other options", key+":")
}

// markedUpOption returns the option that a line would set without its bullet,
// its emphasis and the spaces in its key, or "".
func markedUpOption(line string, keys fields) string {
	name, text, _ := strings.Cut(line, ":")
	name = strings.ReplaceAll(strings.Trim(name, "-+*_` "), " ", "")
	key, known := source.FindKey(name, keys)
	if text = strings.Trim(text, "*_` "); known && text != "" && (key == "verify" || looksLikeValue(key, text, true)) {
		return key
	}
	return ""
}

// cutOption splits a line that has the shape "key: value".
func cutOption(line string) (key, text string, ok bool) {
	end := strings.IndexAny(line, ":：")
	if end < 0 {
		return "", "", false
	}
	key = strings.TrimSpace(line[:end])
	text = strings.TrimPrefix(strings.TrimPrefix(line[end:], "："), ":")
	if !isName(key) || !unicode.IsLetter(rune(key[0])) || strings.HasPrefix(text, "//") {
		return "", "", false
	}
	text = strings.TrimSpace(text)
	// A "#" may be part of a command, a label or JSON, but of nothing else.
	if !slices.Contains([]string{"verify", "label", "phase"}, strings.ToLower(key)) && !strings.HasPrefix(text, "{") {
		text, _, _ = strings.Cut(text, " #")
	}
	return key, unquote(strings.TrimSpace(text)), true
}

// isUnknownOption tells "outptu: plan.md" from a task that starts "fix: the login bug".
func (s section) isUnknownOption(i int, keys fields, started bool) bool {
	key, text, _ := cutOption(strings.TrimSpace(s.lines[i]))
	if started || source.HintKey(key, keys) != "" && len(key) > 4 {
		return true
	}
	for _, line := range s.lines[i+1:] {
		next, _, ok := cutOption(strings.TrimSpace(line))
		if !ok {
			break
		}
		if keys[next] != nil {
			return true
		}
	}
	return isWord(text) && !strings.Contains(text, "{")
}

func isWord(text string) bool { return text != "" && !strings.ContainsFunc(text, unicode.IsSpace) }

// looksLikeValue tells "Output: risks.md" from "Output: a list of risks".
func looksLikeValue(key, text string, afterGap bool) bool {
	isFile := func(name string) bool { return isWord(name) && len(path.Ext(name)) > 1 }
	if strings.EqualFold(text, "false") {
		return true
	}
	switch key {
	case "label", "phase":
		return text != "" && !afterGap
	case "verify":
		return false
	case "when", "acceptance", "toolBudget":
		return strings.HasPrefix(text, `{"`)
	case "output", "outputSchema":
		return isFile(text)
	case "reads":
		names := *value{text: text, problems: new(source.Problems)}.names()
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !isFile(name) })
	case "count", "retries", "maxRepairs", "concurrency":
		_, err := strconv.Atoi(text)
		return err == nil
	case "pick":
		return slices.Contains([]Pick{PickJudge, PickAsk}, Pick(strings.ToLower(text)))
	}
	if isFlag(key) {
		return slices.Contains(slices.Concat(trueWords, falseWords), strings.ToLower(text))
	}
	return isWord(strings.ReplaceAll(text, ", ", ",")) && !strings.HasSuffix(text, ".") && !strings.Contains(text, "{")
}

// listItems returns the "- item" lines with which lines start.
func listItems(lines []string) []string {
	var items []string
	for _, line := range lines {
		item, ok := strings.CutPrefix(strings.TrimSpace(line), "- ")
		if !ok {
			break
		}
		items = append(items, unquote(strings.TrimSpace(item)))
	}
	return items
}
