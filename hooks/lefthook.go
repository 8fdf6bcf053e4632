package hooks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitbaton/gitops"
	"gitbaton/hooks/store"
)

// Lefthook rewrites its scripts at any change of its settings, but makes each
// read the file that its rc setting names. A command would not do: lefthook skips
// those when HEAD has nothing new, whichever branch is being pushed.
const (
	lefthookRC      = `"$(git rev-parse --git-common-dir)/baton/gate/lefthook/${0##*/}"`
	lefthookSetting = blockStart + "rc: '" + lefthookRC + "'\n" + blockEnd
)

// rcFile is what lefthookRC names for this hook.
func (s site) rcFile() string { return filepath.Join(store.Dir(s.repo), "lefthook", s.hook) }

func (s site) excludeFile() string { return filepath.Join(s.repo.CommonDir, "info", "exclude") }

// lefthookLocal returns the file of lefthook's personal settings, which may not exist.
func (s site) lefthookLocal() string {
	usual := "lefthook-local.yml"
	for _, stem := range []string{"lefthook", ".lefthook", ".config/lefthook"} {
		for _, kind := range []string{".yml", ".yaml", ".json", ".jsonc", ".toml"} {
			if _, err := os.Lstat(filepath.Join(s.repo.Dir, stem+"-local"+kind)); err == nil {
				return filepath.Join(s.repo.Dir, stem+"-local"+kind)
			}
			if _, err := os.Lstat(filepath.Join(s.repo.Dir, stem+kind)); err == nil {
				usual = stem + "-local.yml"
			}
		}
	}
	return filepath.Join(s.repo.Dir, usual)
}

// inLefthookRC reports whether lefthook's next script will call the gate.
func (s site) inLefthookRC() bool {
	return strings.Contains(readScript(s.lefthookLocal()), lefthookSetting) && readScript(s.rcFile()) != ""
}

// addToLefthookRC makes that so, unless rc is in use or its file is not ours to edit.
func (s site) addToLefthookRC(ctx context.Context) error {
	local := s.lefthookLocal()
	settings := readScript(local)
	if !strings.Contains(settings, lefthookSetting) {
		info, err := os.Lstat(local)
		fresh := err != nil
		script := readScript(s.file)
		inUse := regexp.MustCompile(`(?m)^rc *:`).MatchString(settings) ||
			regexp.MustCompile(`(?m)^\[ -f .* \] && \. `).MatchString(script) && !strings.Contains(script, lefthookRC)
		editable := fresh || info.Mode().IsRegular() && strings.HasPrefix(filepath.Ext(local), ".y") && strings.HasSuffix(settings, "\n")
		if tracked, err := s.tracked(ctx, local); err != nil || tracked || inUse || !editable {
			return err
		}
		if fresh {
			name, _ := filepath.Rel(s.repo.Dir, local)
			rest, _ := withoutBlock(readScript(s.excludeFile()))
			if err := writeFile(s.excludeFile(), blockStart+"/"+name+"\n"+blockEnd+rest, 0o666); err != nil {
				return err
			}
		}
		if err := writeFile(local, settings+lefthookSetting, 0o666); err != nil {
			return err
		}
	}
	return s.add(s.rcFile())
}

// removeFromLefthookRC undoes addToLefthookRC.
func (s site) removeFromLefthookRC() error {
	_ = os.Remove(s.rcFile())
	if os.Remove(filepath.Dir(s.rcFile())) != nil {
		return nil //nolint:nilerr // it never was there, or another hook still is
	}
	local := s.lefthookLocal()
	settings, had := withoutBlock(readScript(local))
	if !had {
		return nil
	} else if settings != "" {
		return writeFile(local, settings, 0o666)
	}
	err := os.Remove(local)
	if rest, had := withoutBlock(readScript(s.excludeFile())); had {
		err = errors.Join(err, writeFile(s.excludeFile(), rest, 0o666))
	}
	return err
}

// lefthookFiles are the usual files of lefthook's settings, each over those before it.
func (s site) lefthookFiles() (files []string) {
	for _, name := range []string{"lefthook.yml", ".lefthook.yml", "lefthook.yaml", "lefthook-local.yml"} {
		files = append(files, filepath.Join(s.repo.Dir, name))
	}
	return files
}

// givesInputTo reports whether lefthook's settings hand git's input to one of its scripts.
func (s site) givesInputTo(script string) (gives bool) {
	for _, file := range s.lefthookFiles() {
		var settings struct {
			PrePush struct {
				Scripts map[string]struct {
					UseStdin *bool `yaml:"use_stdin"`
				}
			} `yaml:"pre-push"`
		}
		_ = yaml.Unmarshal([]byte(readScript(file)), &settings) // what cannot be read gives nothing
		if set := settings.PrePush.Scripts[filepath.Base(script)].UseStdin; set != nil {
			gives = *set
		}
	}
	return gives
}

// ManagerPassesInput reports whether a hook manager is known to hand git's own input
// to the gate in pre-push, so that an empty one means that nothing is pushed.
func ManagerPassesInput(ctx context.Context, repo *gitops.Repo) bool {
	s, err := findSite(ctx, repo, PrePush)
	return err == nil && s.manager == "lefthook" && slices.ContainsFunc(s.lefthookScripts(), func(script string) bool {
		return s.callsGate(script) && s.givesInputTo(script)
	})
}

func (s site) lefthookScripts() (files []string) {
	dir := filepath.Join(s.repo.Dir, ".lefthook", s.hook)
	entries, _ := os.ReadDir(dir) // most projects have none
	for _, entry := range entries {
		files = append(files, filepath.Join(dir, entry.Name()))
	}
	return files
}
