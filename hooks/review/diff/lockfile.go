package diff

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// pin is one package as a lock file has it.
type pin struct {
	name, version string
	// entry is all that the file says of it: its source, its checksums and the rest.
	entry string
}

// lockSummary says which packages a lock file's change adds, removes and moves, and
// which sources are new. It is false for any other file, or one that is not in its form.
func lockSummary(name string, old, now []byte) (string, bool) {
	parse := lockParser(path.Base(name))
	if parse == nil {
		return "", false
	}
	var before []pin
	if len(old) > 0 {
		before, _ = parse(string(old)) // if it was broken, every package is new
	}
	after, ok := parse(string(now))
	if !ok || len(after) == 0 {
		return "", false
	}
	var d lockDiff
	d.compare(byName(before), byName(after))
	var summary strings.Builder
	for _, section := range []struct {
		title string
		items []string
	}{
		{"NEW SOURCES", newSources(before, after)}, {"Same version, but its source or checksum is changed or gone", d.replaced}, {"Fetched under another name", d.foreign},
		{"Now with an install script", d.scripts}, {"Changed", d.moved}, {"Added", d.added}, {"Removed", d.removed},
	} {
		if len(section.items) > 0 {
			fmt.Fprintf(&summary, "%s: %s\n", section.title, strings.Join(clipped(section.items), ", "))
		}
	}
	return cmp.Or(summary.String(), "No package changes its version, source or checksum.\n"), true
}

// clipped returns texts that each fit a short line.
func clipped(texts []string) (short []string) {
	const longest = 160
	for _, text := range texts {
		short = append(short, printable(strings.ToValidUTF8(text[:min(len(text), longest)], "")))
	}
	return short
}

// versions holds a package's entries by version.
type versions map[string]string

func (v versions) String() string { return strings.Join(slices.Sorted(maps.Keys(v)), "/") }

// without returns the versions that others lacks.
func (v versions) without(others versions) versions {
	rest := maps.Clone(v)
	maps.DeleteFunc(rest, func(version, _ string) bool { return others[version] != "" })
	return rest
}

func byName(pins []pin) map[string]versions {
	packages := map[string]versions{}
	for _, p := range pins {
		if packages[p.name] == nil {
			packages[p.name] = versions{}
		}
		packages[p.name][p.version] += p.entry + "\n"
	}
	return packages
}

// lockDiff sorts the packages that differ by what became of them.
type lockDiff struct{ added, removed, moved, replaced, foreign, scripts []string }

var (
	// origin matches what says where a package comes from and what it holds: an address or a checksum.
	origin = source.Pattern(`[\w+]+://[^\s"',}]+|\bgit@[^\s"',}]+|\b(?:file|link|github|portal|patch):[^\s"',}]+|[A-Za-z0-9+/]{40,}`)
	// tarball matches the address of an npm package, and its name in that.
	tarball = source.Pattern(`://[^\s"]*?/((?:@[^/\s"]+/)?[^/\s"]+)/-/[^\s"]+\.tgz`)
	// installScript matches the marks of npm and pnpm for a package that runs code when it is installed.
	installScript = source.Pattern(`(?:hasInstallScript"|requiresBuild):[ \[]*true`)
)

func (d *lockDiff) compare(before, after map[string]versions) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		was, is := before[name], after[name]
		switch gone, come := was.without(is), is.without(was); {
		case len(gone) > 0 && len(come) > 0:
			d.moved = append(d.moved, fmt.Sprintf("%s %s -> %s", name, gone, come))
		case len(come) > 0:
			d.added = append(d.added, name+" "+come.String())
		case len(gone) > 0:
			d.removed = append(d.removed, name+" "+gone.String())
		}
		hadScript := slices.ContainsFunc(slices.Collect(maps.Values(was)), installScript().MatchString)
		for _, version := range slices.Sorted(maps.Keys(is)) {
			if was[version] != is[version] {
				d.examine(pin{name, version, is[version]}, was[version], hadScript)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil {
			d.removed = append(d.removed, name)
		}
	}
}

// examine notes what a reviewer should know of an entry that is new or edited.
func (d *lockDiff) examine(p pin, old string, hadScript bool) {
	label := p.name + " " + p.version
	// A checksum that is only added, as for another platform, replaces nothing. One that goes leaves the package unchecked.
	has := map[string]bool{}
	for _, o := range origin().FindAllString(p.entry, -1) {
		has[o] = true
	}
	if slices.ContainsFunc(origin().FindAllString(old, -1), func(o string) bool { return !has[o] }) {
		d.replaced = append(d.replaced, label)
	}
	for _, match := range tarball().FindAllStringSubmatch(p.entry, -1) {
		if match[1] != p.name && !strings.Contains(old, match[0]) {
			d.foreign = append(d.foreign, label+" is "+match[1])
		}
	}
	if !hadScript && installScript().MatchString(p.entry) {
		d.scripts = append(d.scripts, label)
	}
}

// address matches where something is fetched from: a host, with the repository if anyone can have one there.
var address = source.Pattern(`(?i)(?:[\w+]+://(?:[^/\s"'@]+@)?|\bgit@)` +
	`(?:(?:[\w-]+\.)*(?:github|githubusercontent|gitlab|bitbucket|codeberg)\.\w+[/:](?:repos/)?[\w.-]+/[\w.-]+|[^/\s"',}]+)` +
	`|\b(?:file|link|github|portal):[^\s"',}]+`)

// newSources returns, sorted, the places that packages are now fetched from and were not before.
// Searching is slow, so it skips the entries that stay, and ends once every place is found to be old.
func newSources(before, after []pin) []string {
	stays, fresh := map[pin]bool{}, map[string]bool{}
	for _, p := range before {
		stays[p] = true
	}
	for _, p := range after {
		if !stays[p] {
			for _, place := range p.sources() {
				fresh[place] = true
			}
		}
	}
	for i := 0; i < len(before) && len(fresh) > 0; i++ {
		for _, place := range before[i].sources() {
			delete(fresh, place)
		}
	}
	return slices.Sorted(maps.Keys(fresh))
}

func (p pin) sources() []string { return address().FindAllString(p.version+" "+p.entry, -1) }
