package policy

import (
	"strings"
	"testing"
)

// oneRule is a project whose only rule is a file of Cursor's with these fields.
type oneRule string

const ruleFile = cursorRules + "/go.mdc"

func (fields oneRule) Text(name string) (string, error) {
	if name != ruleFile {
		return "", nil
	}
	return "---\n" + string(fields) + "\n---\nWrap each error.\n", nil
}

func (oneRule) List(dir string) ([]string, error) {
	if dir != cursorRules {
		return nil, nil
	}
	return []string{ruleFile}, nil
}

func TestGlobsAsPeopleTypeThem(t *testing.T) {
	for _, fields := range []oneRule{
		"globs: *.go", "globs: *.go # Go files", "Globs: *.go", "globs : *.go", "globs:\u00a0*.go", "globs: “*.go”",
		"globs: *.{ts,go}", "globs: *.ts，*.go", `globs: "*.ts", "*.go"`, "globs: |\n  *.ts\n  *.go",
		`globs: ["*.ts", "*.go"]`, "globs: [\n  '*.go',\n]", "globs: [src/*.go, *.ts]", "globs: [*.ts, *.go] # code",
		"globs:\n  - \"*.ts\"\n  - *.go # code", `globs: ["\\[id\\].ts", "*.go"]`,
	} {
		for file, want := range map[string]int{"src/db.go": 1, "README.md": 0} {
			if rules, problems := Rules(fields, []string{file}); len(rules) != want || len(problems) > 0 {
				t.Errorf("%q gives %s the rules %v and the problems %v, want %d and none", fields, file, rules, problems, want)
			}
		}
	}
}

func TestAlwaysApplyInAnySpelling(t *testing.T) {
	for fields, want := range map[oneRule]int{"alwaysApply: true": 1, `alwaysApply: "True"`: 1, "alwaysApply: yes": 1, "alwaysApply: no": 0} {
		if rules, _ := Rules(fields, []string{"db.go"}); len(rules) != want {
			t.Errorf("%q gives %d rules, want %d", fields, len(rules), want)
		}
	}
}

func TestABrokenGlobIsNamed(t *testing.T) {
	rules, problems := Rules(oneRule("globs: *.go, src/*.{ts"), []string{"db.go"})
	if len(rules) != 1 || len(problems) != 1 || !strings.Contains(problems[0].Error(), `"src/*.{ts" is not a valid glob`) {
		t.Errorf("got the rules %v and the problems %v", rules, problems)
	}
}
