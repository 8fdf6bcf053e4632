package toolchain

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// readSettings copies the toolchains' own files, less their credentials.
func (s *Set) readSettings() {
	home, config := s.home, s.configDir()
	native := s.native("Application Support", config)
	goEnv := s.at("GOENV", native, "go/env")
	npmrc := cmp.Or(s.at("npm_config_userconfig"), s.at("NPM_CONFIG_USERCONFIG", home, ".npmrc"))
	files := []string{
		goEnv, npmrc, filepath.Join(s.native("Preferences", config), "pnpm/rc"),
		filepath.Join(home, ".yarnrc"), filepath.Join(home, ".yarnrc.yml"), filepath.Join(home, ".bunfig.toml"),
		s.at("PIP_CONFIG_FILE"), filepath.Join(config, "pip/pip.conf"), filepath.Join(native, "pip/pip.conf"), filepath.Join(home, ".pip/pip.conf"),
		s.at("UV_CONFIG_FILE", config, "uv/uv.toml"), filepath.Join(native, "pypoetry/config.toml"),
		filepath.Join(s.cargoHome(), "config.toml"), filepath.Join(s.cargoHome(), "config"),
		"/etc/pip.conf", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/uv/uv.toml",
	}
	// A Node that nvm or the like installed has its global settings beside it.
	if node := s.program("node"); node != "" && !s.inProject(node) {
		files = append(files, filepath.Join(disk.Resolve(node), "../../etc/npmrc"))
	}
	for _, file := range files {
		if text, err := source.Read(file); err == nil {
			s.Settings[file] = s.cleanLines(text)
			if file == goEnv {
				s.lookups = slices.Concat(strings.Split(text, "\n"), s.user)
			}
		}
	}
	gradle := filepath.Join(s.gradleHome(), "gradle.properties")
	if text, err := source.Read(gradle); err == nil {
		s.Settings[gradle] = s.cleanLines(gradlesOwn(text))
	}
	// mise keeps variables, which are often secrets, beside the versions of tools.
	mise := s.at("MISE_GLOBAL_CONFIG_FILE", config, "mise/config.toml")
	if text, err := source.Read(mise); err == nil {
		s.Settings[mise] = strings.Join(regexp.MustCompile(`(?m)^\[tools.*\n(?:[^\[\n].*\n|\n)*`).FindAllString(text+"\n", -1), "")
	}
	maven := filepath.Join(home, ".m2/settings.xml")
	if text, err := source.Read(maven); err == nil {
		s.Settings[maven] = s.cleanXML(text)
	}
}

// gradlesOwn keeps Gradle's own properties. The others are for build scripts,
// which sign and publish with them under any name.
func gradlesOwn(text string) string {
	var own strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
		line = strings.TrimLeft(line, " \t")
		if strings.HasPrefix(line, "org.gradle.") && !strings.HasPrefix(line, "org.gradle.project.") {
			own.WriteString(line)
		}
	}
	return own.String()
}

// yarnValue matches what follows a key and a space in Yarn's first format.
var yarnValue = source.Pattern(`^(".*"|true|false|\d+)\s*$`)

// entry matches a line's indentation, its key and what follows, and its value.
// A key ends at "=", or else at a space: npm's keys can hold a colon.
var entry = source.Pattern(`^(\s*)(?:([^=\s]+)(\s*=\s*)|(\S+)(\s+|$))(.*)$`)

// cleanLines takes comments and credentials out of a file of keys and values,
// be it INI, TOML or YAML.
func (s *Set) cleanLines(text string) string {
	var clean strings.Builder
	section, key, dropped := "", "", -1 // dropped is the indentation of a key that went
	for line := range strings.SplitSeq(text, "\n") {
		parts := entry().FindStringSubmatch(line)
		if parts == nil || strings.ContainsAny(line[len(parts[1]):][:1], "#;") {
			continue
		}
		indent, name, start, value := len(parts[1]), parts[2]+parts[4], line[:len(line)-len(parts[6])], parts[6]
		closes := strings.TrimSpace(line) == "]"
		keyed := parts[2] != "" || strings.HasSuffix(name, ":") || yarnValue().MatchString(value)
		switch {
		case dropped >= 0 && (indent > dropped || closes && indent == dropped):
			continue
		case strings.HasPrefix(name, "["):
			section, dropped = name, -1
			clean.WriteString(userInfo().ReplaceAllString(line, "://") + "\n")
			continue
		case !keyed || strings.Contains(name, "://"):
			if indent == 0 && !closes {
				continue // it is no setting, so nothing says that it is harmless
			}
			start, value = "", line // a value that goes on
		default:
			key = strings.Trim(name, `:"'`)
		}
		value, kept := s.withoutSecret(key, value)
		if !kept || secretName().MatchString(section) {
			dropped = indent
			continue
		}
		dropped = -1
		if slices.Contains([]string{"cafile", "cert", "cainfo", "find-links", "directory", "local-registry"}, key) {
			s.Read = append(s.Read, s.path(value))
		}
		clean.WriteString(start + value + "\n")
	}
	return clean.String()
}

// cleanXML does the same for Maven's settings.
func (s *Set) cleanXML(text string) string {
	text = regexp.MustCompile(`(?s)<!--.*?-->|<servers[\s>].*</servers>|<proxies[\s>].*</proxies>`).ReplaceAllString(text, "")
	element := regexp.MustCompile(`(?s)<([\w.-]+)>((?:<!\[CDATA\[.*?\]\]>|[^<])*)</[\w.-]+>`)
	return element.ReplaceAllStringFunc(text, func(whole string) string {
		parts := element.FindStringSubmatch(whole)
		if value, kept := s.withoutSecret(parts[1], parts[2]); kept {
			return "<" + parts[1] + ">" + value + "</" + parts[1] + ">"
		}
		return ""
	})
}

// setting returns the path that npm's or Maven's settings give a key, or "".
func (s *Set) setting(key string) string {
	for _, file := range slices.Sorted(maps.Keys(s.Settings)) {
		if !strings.Contains(s.Settings[file], key) {
			continue
		}
		match := regexp.MustCompile(`(?m)(?:^` + key + `\s*=|<` + key + `>)([^<\n]+)`).FindStringSubmatch(s.Settings[file])
		if match != nil && filepath.IsAbs(s.path(match[1])) {
			return s.path(match[1])
		}
	}
	return ""
}

func (s *Set) path(value string) string {
	value = strings.Trim(value, " \t\r\"'")
	for _, home := range []string{"~", "${HOME}", "${user.home}"} {
		if rest, ok := strings.CutPrefix(value, home+"/"); ok {
			return filepath.Join(s.home, rest)
		}
	}
	return value
}
