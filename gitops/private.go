package gitops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
)

// A private git directory stands in for the user's while a step's commands run.
// It borrows their objects, and holds copies of what else git needs and no secret.
// Commands may write in it, so our own git is never pointed at it.

// PrivateTemplate is what the private git directories of a repository share.
type PrivateTemplate struct {
	// Objects are the folders that git reads the borrowed objects from.
	Objects []string

	repo  *Repo
	files map[string]string
	// symbolic are the refs that packed-refs cannot hold, with their targets.
	symbolic map[Ref]Ref
}

// PrivateGlobalConfig names the file in a private git directory that stands in
// for ~/.gitconfig.
const PrivateGlobalConfig = "global-config"

// personalSettings are copied to stand in for the user's global settings, and
// checkoutSettings say how the repository's files are laid out and compared.
// Neither kind can hold a secret or name a program.
var (
	personalSettings = []string{"user.name", "user.email", "init.defaultbranch"}
	checkoutSettings = []string{
		"core.abbrev", "core.autocrlf", "core.eol", "core.filemode", "core.ignorecase", "core.precomposeunicode",
		"core.quotepath", "core.symlinks", "core.whitespace", "diff.algorithm", "diff.renames",
	}
)

// PrivateTemplate reads the repository's refs, settings and rules as they are now.
func (r *Repo) PrivateTemplate(ctx context.Context) (*PrivateTemplate, error) {
	config, err := r.config()
	if err != nil {
		return nil, err
	}
	t := &PrivateTemplate{repo: r, files: map[string]string{}, symbolic: map[Ref]Ref{}}
	if err := t.copyRefs(ctx); err != nil {
		return nil, fmt.Errorf("list the refs: %w", err)
	}
	objects := filepath.Join(r.CommonDir, "objects")
	if t.Objects, err = r.objectFolders(ctx, objects); err != nil {
		return nil, err
	}
	t.files["objects/info/alternates"] = quoteValue(objects) + "\n"
	t.files["shallow"] = readOptional(filepath.Join(r.CommonDir, "shallow"))
	// In both files a later line outranks an earlier one.
	t.files["info/exclude"] = r.globalRules(config["core.excludesfile"], "ignore") + readOptional(filepath.Join(r.CommonDir, "info", "exclude"))
	t.files["info/attributes"] = readOptional(filepath.Join(r.CommonDir, "info", "attributes"))
	t.files["global-attributes"] = r.globalRules(config["core.attributesfile"], "attributes")
	t.files[PrivateGlobalConfig] = formatConfig(pick(config, personalSettings))

	settings := pick(config, slices.Concat(personalSettings, checkoutSettings))
	if config["filter.lfs.clean"] != "" || config["filter.lfs.process"] != "" {
		settings = append(settings, setting{"filter.lfs.process", "git-lfs filter-process"}, setting{"filter.lfs.required", "true"},
			setting{"filter.lfs.clean", "git-lfs clean -- %f"}, setting{"filter.lfs.smudge", "git-lfs smudge -- %f"})
	}
	t.files["config"] = formatConfig(append(settings,
		setting{"core.repositoryformatversion", "0"}, setting{"core.excludesfile", os.DevNull},
		setting{"index.version", "2"}, setting{"core.splitindex", "false"}, setting{"gc.auto", "0"}))
	return t, nil
}

func (t *PrivateTemplate) copyRefs(ctx context.Context) error {
	out, err := t.repo.git(ctx, call{args: []string{
		"for-each-ref", "--format=%(objectname) %(refname) %(symref)",
		"refs/heads", "refs/remotes", "refs/tags", "refs/notes", "refs/replace", "refs/baton",
	}})
	var packed strings.Builder
	for line := range strings.Lines(string(out)) {
		hash, names, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		ref, target, _ := strings.Cut(names, " ")
		if target != "" {
			t.symbolic[Ref(ref)] = Ref(target)
		} else {
			packed.WriteString(hash + " " + ref + "\n")
		}
	}
	t.files["packed-refs"] = packed.String()
	return err
}

// objectFolders lists objects, the folders that it borrows from, directly or not,
// and the Git LFS store beside each, where LFS looks for what it lacks.
func (r *Repo) objectFolders(ctx context.Context, objects string) ([]string, error) {
	stores := []string{objects}
	if readOptional(filepath.Join(objects, "info", "alternates")) != "" {
		out, err := r.git(ctx, call{args: []string{"count-objects", "--verbose"}})
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(out)) {
			if store, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "alternate: "); ok {
				stores = append(stores, unquotePath(store))
			}
		}
	}
	folders := slices.Clone(stores)
	for _, store := range stores {
		lfs := filepath.Join(filepath.Dir(store), "lfs", "objects")
		if _, err := os.Stat(lfs); err == nil {
			folders = append(folders, lfs)
		}
	}
	return folders, nil
}

// globalRules returns the user's ignore or attribute rules for all repositories:
// those in the file that a setting names, or else in git's default one.
func (r *Repo) globalRules(file, name string) string {
	home, xdg := os.Getenv("HOME"), os.Getenv("XDG_CONFIG_HOME")
	switch {
	case strings.HasPrefix(file, "~/"):
		file = filepath.Join(home, file[1:])
	case file == "" && xdg != "":
		file = filepath.Join(xdg, "git", name)
	case file == "":
		file = filepath.Join(home, ".config", "git", name)
	case !filepath.IsAbs(file):
		return "" // a project's own file, which a link could aim anywhere
	}
	if rules := readOptional(file); rules != "" {
		return rules + "\n"
	}
	return ""
}

// readOptional returns the text of a file that git does without if it cannot read it.
func readOptional(file string) string {
	data, _ := os.ReadFile(file)
	return string(data)
}

// PrivateHead is where a private git directory stands.
type PrivateHead struct {
	Branch Ref
	Commit Hash
}

// Write fills the empty folder dir for the files of index. The caller adds the index file.
func (t *PrivateTemplate) Write(ctx context.Context, dir string, head PrivateHead, index *Index) error {
	files := maps.Clone(t.files)
	files["HEAD"] = "ref: " + string(head.Branch) + "\n"
	files[string(head.Branch)] = head.Commit.String() + "\n"
	for ref, target := range t.symbolic {
		files[string(ref)] = "ref: " + string(target) + "\n"
	}
	settings := []setting{{"core.attributesfile", filepath.Join(dir, "global-attributes")}}
	if index.sparse {
		files["info/sparse-checkout"] = readOptional(index.checkout.sparseFile())
		settings = append(settings, setting{"core.sparsecheckout", "true"})
	}
	filters, err := index.writeFilterTable(ctx, dir)
	if err != nil {
		return fmt.Errorf("copy the filtered files: %w", err)
	}
	files["config"] += formatConfig(append(settings, filters...))
	for name, text := range files {
		if text != "" || name == PrivateGlobalConfig {
			err = errors.Join(err, disk.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		}
	}
	return err
}

// LeadTo points a working tree's .git file at a private git directory, until
// the next [Checkout.Relink].
func (c *Checkout) LeadTo(dir string) error {
	return ensureFile(filepath.Join(c.Dir, ".git"), "gitdir: "+dir+"\n")
}

func pick(config map[string]string, keys []string) (settings []setting) {
	for _, key := range keys {
		if value, ok := config[key]; ok {
			settings = append(settings, setting{key, value})
		}
	}
	return settings
}

// formatConfig writes settings as git-config(1) describes its files.
func formatConfig(settings []setting) string {
	var text strings.Builder
	for _, s := range settings {
		section, variable, _ := strings.Cut(s.key, ".")
		if name, last := subsection(s.key, section); last != "" {
			section, variable = section+" "+quoteValue(name), last
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = %s\n", section, variable, quoteValue(s.value))
	}
	return text.String()
}

// quoteValue quotes text for a file of settings or of alternates.
func quoteValue(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
