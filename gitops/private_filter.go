package gitops

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
	"gitbaton/gitops/shellword"
)

//go:embed private_filter.sh
var standInFilter []byte

// writeFilterTable gives the private git directory dir a stand-in for the user's
// filters, and returns the settings that use it.
//
// A filter's command or key can be a secret, as git-crypt's is. Without any
// filter, though, `git restore` would put ciphertext in the file, and the capture
// encrypt that again. The stand-in knows each filtered file of the index both as
// it is stored and as it is checked out.
func (x *Index) writeFilterTable(ctx context.Context, dir string) ([]setting, error) {
	names, entries, err := x.filtered(ctx)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	table := filepath.Join(dir, "filter")
	checkedOut := filepath.Join(table, "files")
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	if err := x.Export(ctx, checkedOut, paths); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := x.addToFilterTable(ctx, table, entry.Hash, filepath.Join(checkedOut, entry.Path)); err != nil {
			return nil, err
		}
	}
	script := filepath.Join(table, "filter.sh")
	command := "sh " + shellword.Quote(script)
	filter := strings.ReplaceAll(command, "%", "%%")
	var settings []setting
	for _, name := range names {
		settings = append(settings, setting{"filter." + name + ".smudge", filter + " smudge"}, setting{"filter." + name + ".clean", filter + " clean"},
			setting{"diff." + name + ".textconv", command + " smudge <"})
	}
	return settings, errors.Join(os.RemoveAll(checkedOut), disk.WriteFile(script, standInFilter, 0o666))
}

func (x *Index) addToFilterTable(ctx context.Context, table string, blob Hash, file string) error {
	plain, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	plainHash := BlobHash(plain)
	if plainHash == blob {
		return nil
	}
	stored, err := x.git(ctx, call{args: []string{"cat-file", "blob", blob.String()}})
	if err != nil {
		return err
	}
	return errors.Join(
		disk.WriteFile(filepath.Join(table, "smudge", blob.String()), plain, 0o666),
		disk.WriteFile(filepath.Join(table, "clean", plainHash.String()), stored, 0o666))
}

// filtered returns the user's filters other than Git LFS, and the files that they apply to.
func (x *Index) filtered(ctx context.Context) (names []string, entries []IndexEntry, err error) {
	config, err := x.checkout.config()
	for _, command := range filterCommands(config) {
		name, _ := subsection(command.key, "filter")
		names = append(names, name)
	}
	if err != nil || len(names) == 0 {
		return nil, nil, err
	}
	names = slices.Compact(names)
	file, err := readIndexFile(x.File)
	if err != nil {
		return nil, nil, err
	}
	files := slices.DeleteFunc(file.entries, func(e rawEntry) bool { return e.sparse() || !e.entry().IsFile() })
	hasFilter := map[string]bool{}
	err = x.eachAttribute(ctx, files, func(name, attribute, value string) {
		if attribute == "filter" && slices.Contains(names, value) {
			hasFilter[name] = true
		}
	})
	return names, entriesOf(slices.DeleteFunc(files, func(e rawEntry) bool { return !hasFilter[e.name] })), err
}
