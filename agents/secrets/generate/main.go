// Command generate writes the rules of package secrets from the Betterleaks
// release that go.mod pins. It is a module of its own, so that git-baton links
// none of that scanner's code. To take newer rules, run in this folder:
//
//	go get github.com/betterleaks/betterleaks@latest && go mod tidy && go generate ..
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/format"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/betterleaks/betterleaks/config"
	"github.com/betterleaks/betterleaks/regexp"
)

const scanner = "github.com/betterleaks/betterleaks"

func main() {
	version, licence, err := release()
	if err != nil {
		log.Fatal(err)
	}
	source, err := generate(version)
	if err != nil {
		log.Fatal(err)
	}
	// The archives' notices take the licence from this file.
	notice := fmt.Appendf(nil, "rules_generated.go is made from the rules of Betterleaks %s, https://%s\n\n%s", version, scanner, licence)
	if err := errors.Join(os.WriteFile("../rules_generated.go", source, 0o666), os.WriteFile("../LICENSE", notice, 0o666)); err != nil {
		log.Fatal(err)
	}
}

func generate(version string) ([]byte, error) {
	all, err := config.Default()
	if err != nil {
		return nil, fmt.Errorf("read the scanner's rules: %w", err)
	}
	out := new(bytes.Buffer)
	fmt.Fprintf(out, "// Code generated from %s %s, under the terms in LICENSE. DO NOT EDIT.\n\npackage secrets\n\n", scanner, version)
	common, err := parseFilter(all.Prefilter + "||" + all.Filter)
	if err != nil {
		return nil, fmt.Errorf("the filter of all rules: %w", err)
	}
	fmt.Fprintf(out, "var commonFilter = filter{%s}\n\nvar rules = [...]rule{\n", common)
	for _, r := range append(all.GetOrderedRules(), ownRules()...) {
		switch r.RuleID {
		case "aws-secret-access-key":
			// The scanner reports it only beside a key's id, which may be in another file.
			r.SkipReport, r.Keywords = false, []string{"aws", "secret_access_key", "secretaccesskey"}
		case "aws-amazon-bedrock-api-key-short-lived":
			// The scanner matches only the key's fixed start, and masking needs all of it.
			r.Regex = regexp.MustCompile(r.Regex.String() + `[A-Za-z0-9+/]+=*`)
		}
		if !standsAlone(r) {
			continue
		}
		if err := writeRule(out, r); err != nil {
			return nil, fmt.Errorf("rule %s: %w", r.RuleID, err)
		}
	}
	out.WriteString("}\n")
	return format.Source(out.Bytes())
}

// ownRules are for what agents meet more often than a scanner does: the newer
// forms of model providers' keys, and the headers that HTTP clients print.
func ownRules() []config.Rule {
	const random = `entropy(finding["secret"]) <= 3.5 || tokenRatio(finding["secret"]) >= 2.5`
	return []config.Rule{
		{
			RuleID: "model-provider-key", Keywords: []string{"sk-ant-", "sk-proj-", "sk-svcacct-"}, Filter: random,
			Regex: regexp.MustCompile(`\bsk-(?:ant|proj|svcacct)-[\w-]{40,}`),
		},
		{
			RuleID: "authorization-header", Keywords: []string{"authorization"}, Filter: random,
			Regex: regexp.MustCompile(`(?i)authorization["']?\s?[:=]\s?["']?(?:bearer|token|basic) ([\w.~+/-]{20,}=*)`),
		},
	}
}

// release returns the version of the scanner that go.mod pins, and its licence.
func release() (version string, licence []byte, err error) {
	listed, err := exec.Command("go", "list", "-m", "-f", "{{.Version}} {{.Dir}}", scanner).Output()
	if err != nil {
		return "", nil, fmt.Errorf("find %s: %w", scanner, err)
	}
	version, dir, _ := strings.Cut(strings.TrimSpace(string(listed)), " ")
	licence, err = os.ReadFile(filepath.Join(dir, "LICENSE"))
	return version, licence, err
}

// standsAlone reports whether a match of the rule is a secret by itself.
func standsAlone(r config.Rule) bool {
	// The scanner's pattern for private keys also matches the code between two
	// mentions of their markers, so package secrets finds those itself.
	if r.SkipReport || r.Regex == nil || r.RuleID == "private-key" {
		return false
	}
	// Without its partner, a rule for any "secret" says nothing of the vendor.
	needsPartner := slices.ContainsFunc(r.Components, func(c *config.Component) bool { return !c.Optional })
	return !needsPartner || !slices.Contains(r.Keywords, "secret")
}

// scannerEnd is what most rules want after a secret. It suits code, but not a
// secret in a sentence, a URL or XML.
const scannerEnd = `(?:\\?['"\x60]|[\s;]|\\[nr]|$)`

func writeRule(out *bytes.Buffer, r config.Rule) error {
	end := `(?:[^\w/+=-]|$)`
	if strings.HasPrefix(r.RuleID, "generic-") {
		end = `(?:[\\'"\x60\s;,&<)]|$)`
	}
	pattern := strings.ReplaceAll(r.Regex.String(), scannerEnd, end)
	needed, err := neededRun(pattern)
	if err != nil {
		return err
	}
	discard, err := parseFilter(cmp.Or(r.Filter, "false"))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "{\nid: %q, keywords: %#v,\npattern: lazyRegexp{source: %#q},\n", r.RuleID, r.Keywords, pattern)
	fmt.Fprintf(out, "needs: run{length: %d, of: [2]uint64{%#x, %#x}},\n", needed.length, needed.of[0], needed.of[1])
	if r.SecretGroup > 0 {
		fmt.Fprintf(out, "group: %d,\n", r.SecretGroup)
	}
	if r.Path != nil {
		fmt.Fprintf(out, "path: lazyRegexp{source: %#q},\n", r.Path.String())
	}
	if strings.Contains(pattern, `[\r\n]`) {
		out.WriteString("multiline: true,\n")
	}
	fmt.Fprintf(out, "filter: filter{%s},\n},\n", discard)
	return nil
}
