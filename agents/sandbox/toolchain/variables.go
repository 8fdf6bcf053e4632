package toolchain

import (
	"slices"
	"strings"

	"gitbaton/agents/secrets"
	"gitbaton/agents/source"
	"gitbaton/gitops"
)

// Env is a list of NAME=value, in which the last entry of a name holds.
type Env []string

// Get returns a variable's value.
func (env Env) Get(name string) string { return gitops.Getenv(env, name) }

// Names returns the variables' names.
func (env Env) Names() (names []string) {
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// With returns the list with the entries in place of any of the same names.
func (env Env) With(entries ...string) Env {
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		env = append(env.Without(name), entry)
	}
	return env
}

// Without returns the list less some variables.
func (env Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// pathVariables name files and folders that toolchains read.
var pathVariables = strings.Fields(`GOROOT JAVA_HOME JDK_HOME MAVEN_HOME M2_HOME GRADLE_HOME DOTNET_ROOT ANDROID_HOME ANDROID_SDK_ROOT
	FLUTTER_ROOT SDKROOT DEVELOPER_DIR VIRTUAL_ENV PYTHONHOME PYTHONPATH NODE_PATH CLASSPATH PERL5LIB GEM_HOME GEM_PATH
	LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH OPENSSL_DIR
	PIP_FIND_LINKS PLAYWRIGHT_BROWSERS_PATH LOCALE_ARCHIVE TZDIR
	SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO`)

// plainVariables hold settings of the system or of a compiler.
var plainVariables = strings.Fields(`PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ CI SOURCE_DATE_EPOCH GIT_CONFIG_NOSYSTEM GIT_DEFAULT_REF_FORMAT
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME CC CXX CPP AR AS LD NM RANLIB STRIP FC CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS
	PKG_CONFIG MACOSX_DEPLOYMENT_TARGET NODE_ENV NODE_OPTIONS JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS MAVEN_OPTS MAVEN_ARGS
	GRADLE_OPTS GRADLE_USER_HOME SBT_OPTS RUBYOPT RAILS_ENV MIX_ENV PROTOC NIX_CC NIX_BINTOOLS NIX_CFLAGS_COMPILE NIX_LDFLAGS
	HOMEBREW_PREFIX HOMEBREW_CELLAR HOMEBREW_REPOSITORY
	GO111MODULE GOAMD64 GOARCH GOARM GOARM64 GOCACHE GODEBUG GOENV GOEXPERIMENT GOFIPS140 GOFLAGS GOGC GOINSECURE GOMAXPROCS GOMEMLIMIT
	GOMODCACHE GONOPROXY GONOSUMDB GOOS GOPATH GOPRIVATE GOPROXY GOSUMDB GOTOOLCHAIN GOTRACEBACK GOVCS GOWORK`)

// families start the names of a toolchain's own variables.
var families = strings.Fields(`LC_ CGO_ CARGO_ RUST NPM_CONFIG_ PNPM_ YARN_ COREPACK_ BUN_ NVM_ FNM_ VOLTA_ NODENV_ PYTHON PYTEST_ PIP_ UV_
	POETRY_ PYENV_ TOX_ CONDA_ MAMBA_ RBENV_ GOENV_ ASDF_ MISE_ SDKMAN_ CMAKE_ CCACHE_ DOTNET_ OPENBLAS_ OMP_ MKL_`)

var (
	// secretName matches the names of settings and variables that hold a credential.
	secretName = source.Pattern(`(?i)token|secret|passw|passphrase|credential|cookie|auth($|[^o])|authoriz|basic|user_?name|client.cert|key(file)?($|[^a-z])|[_.-](pass|pwd|pat|otp)($|[^a-z])`)
	// proxyName matches those that name the user's proxy, which commands cannot reach.
	proxyName = source.Pattern(`(?i)(^|[_.-]|http|https)proxy`)
	// registryName matches those that say where packages come from.
	registryName = source.Pattern(`(?i)registr|index|find.links|mirror|repositor|url|goproxy|gosumdb|dist.server`)
	address      = source.Pattern(`(?:https?|file)://[^\s"'<>,|()]+`)
	userInfo     = source.Pattern(`://[^/\s"']*@`)
)

func isToolchains(name string) bool {
	return slices.Contains(plainVariables, name) || slices.Contains(pathVariables, name) ||
		slices.ContainsFunc(families, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) })
}

func (s *Set) keepVariables() {
	for _, entry := range s.user {
		name, value, _ := strings.Cut(entry, "=")
		if !isToolchains(name) {
			continue
		}
		if value, ok := s.withoutSecret(name, value); ok {
			s.Env = append(s.Env, name+"="+value)
		}
	}
}

// withoutSecret returns a setting's value with no password in its addresses,
// or false if the whole of it must go. It notes the registries that it names.
func (s *Set) withoutSecret(name, value string) (string, bool) {
	if name == "PATH" || name == "HOME" {
		return value, true
	}
	if secretName().MatchString(name) || proxyName().MatchString(name) {
		return "", false
	}
	value = userInfo().ReplaceAllString(value, "://")
	if registryName().MatchString(name) {
		s.addRegistries(value)
	}
	// Options such as -Ddb.password=x are settings within a setting.
	for word := range strings.FieldsSeq(strings.ReplaceAll(value, " =", "=")) {
		if key, _, assigns := strings.Cut(word, "="); assigns && secretName().MatchString(key) {
			return "", false
		}
	}
	return value, !secrets.InValue(name, value)
}

func (s *Set) addRegistries(text string) {
	for _, found := range address().FindAllString(text, -1) {
		if folder, local := strings.CutPrefix(found, "file://"); local {
			s.Read = append(s.Read, folder)
		} else {
			s.Registries = append(s.Registries, found)
		}
	}
}
