package secrets

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"
)

var (
	sampleName = lazyRegexp{source: `(?:^|[._-])(?:example|sample|template|tpl|tmpl|dist|defaults?|schema)(?:$|[._-])`}
	// The names of files that hold nothing but credentials.
	credentialFile = lazyRegexp{source: `(?:^|/)(?:` +
		`\.env(?:[._-][^/]*)?|[^/]+\.env|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^/.]*)?|[._]netrc|\.git-credentials|\.pgpass|\.htpasswd|\.vault-token|` +
		`\.aws/credentials|\.cargo/credentials(?:\.toml)?|\.gem/credentials|\.kube/config|master\.key|[^/]+\.(?:p12|pfx|jks|keystore|ppk|kdbx|tfstate(?:\.backup)?))$`}
	sourceFile = lazyRegexp{source: `\.(?:[cm]?[jt]sx?|go|py|rb|php|rs|md)$`}
	// The names of settings files, which are credentials if they match credentialSetting.
	settingsFile = lazyRegexp{source: `(?:^|/)(?:\.npmrc|\.yarnrc(?:\.yml)?|\.pypirc|\.envrc|\.my\.cnf|\.s3cfg|\.dockercfg|\.docker/config\.json|kubeconfig|` +
		`auth\.json|credentials(?:\.\w+)?|secrets?\.(?:json|ya?ml|toml)|client_secret[^/]*\.json|[^/]+\.tfvars)$`}
	credentialSetting = lazyRegexp{source: `(?i)(?:auth|token|password|secret|(?:api|access|secret|private)[_-]?key|key-data)["']?[ \t]*[=:][ \t]*["']?[^\s"'$<{\[]{4}`}
)

// IsCredentialFile reports whether a file is plainly credentials, whether or
// not a rule recognises what it holds. Content is asked for only if the name leaves doubt.
func IsCredentialFile(name string, content func() string) bool {
	name = strings.ToLower(name)
	switch base := path.Base(name); {
	case sampleName.matches(base) || sourceFile.matches(base):
		return false
	case credentialFile.matches(name):
		return true
	case settingsFile.matches(name):
		return credentialSetting.matches(content())
	default:
		return slices.Contains([]string{".pem", ".key", ".p8"}, path.Ext(base)) && strings.Contains(content(), "PRIVATE KEY-----")
	}
}

var testFolder = lazyRegexp{source: `(?i)(?:^|/)_*(?:testdata|tests?|specs?|fixtures?)_*/`}

// IsFixture reports whether a file lies among a project's tests.
func IsFixture(name string) bool { return testFolder.matches(name) }

var setting = lazyRegexp{source: `(?m)([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|(\S+))`}

// Settings yields the names and values in a file such as .env or .npmrc.
func Settings(text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, groups := range setting.get().FindAllStringSubmatch(text, -1) {
			if !yield(groups[1], cmp.Or(groups[2:]...)) {
				return
			}
		}
	}
}
