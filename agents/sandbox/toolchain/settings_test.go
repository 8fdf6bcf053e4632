package toolchain

import (
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/gitops/must"

	"github.com/google/go-cmp/cmp"
)

var settingsCases = map[string]struct{ file, text, want string }{
	"npm": {
		".npmrc",
		"; CANARY\nregistry=https://ada:CANARY@npm.test/\n//npm.test/:_authToken=CANARY\n@s:registry = https://s.test\nCANARY\nCANARY word\nhttps://CANARY\nfund=false\n",
		"registry=https://npm.test/\n@s:registry = https://s.test\nfund=false\n",
	},
	"saved on Windows": {".npmrc", "\ufefffund=false\r\n_auth=CANARY\r\n\r\naudit=false\r\n", "fund=false\naudit=false\n"},
	"pip": {
		".pip/pip.conf",
		"[global]\nextra-index-url =\n    https://ada:CANARY@a.test/simple\n    https://b.test/simple?x=y\nclient-cert =\n    CANARY\ntimeout: 9\n",
		"[global]\nextra-index-url =\n    https://a.test/simple\n    https://b.test/simple?x=y\ntimeout: 9\n",
	},
	"Cargo": {
		".cargo/config.toml",
		"[registries.own]\ntoken = \"CANARY\"\ncredential-provider = [\n  \"CANARY\",\n]\n[build]\nrustflags = [\n  \"-C\", \"debuginfo=0\",\n]\n",
		"[registries.own]\n[build]\nrustflags = [\n  \"-C\", \"debuginfo=0\",\n]\n",
	},
	"Yarn 1": {
		".yarnrc",
		"registry \"https://y.test\"\n\"//y.test/:_authToken\" \"CANARY\"\nstrict-ssl true\n",
		"registry \"https://y.test\"\nstrict-ssl true\n",
	},
	"later Yarn": {
		".yarnrc.yml",
		"npmScopes:\n  own:\n    npmAuthToken: >\n      CANARY\n    npmRegistryServer: \"https://y.test\"\nnpmAuthIdent: CANARY\nnodeLinker: pnp\n",
		"npmScopes:\n  own:\n    npmRegistryServer: \"https://y.test\"\nnodeLinker: pnp\n",
	},
	"Gradle": {
		".gradle/gradle.properties",
		"org.gradle.jvmargs=-Xmx2g \\\n  -Xss4m\nnexus=CANARY\\\norg.gradle.CANARY\norg.gradle.project.nexus=CANARY\norg.gradle.daemon=false\n",
		"org.gradle.jvmargs=-Xmx2g   -Xss4m\norg.gradle.daemon=false\n",
	},
	"Maven": {
		".m2/settings.xml",
		"<settings><!-- CANARY --><servers><server><id>CANARY</id></server></servers><mirror><url>https://ada:CANARY@m.test</url></mirror>" +
			"<properties><gpg.passphrase><![CDATA[CANARY<]]></gpg.passphrase></properties></settings>",
		"<settings><mirror><url>https://m.test</url></mirror><properties></properties></settings>",
	},
}

func TestSettingsLoseTheirCredentials(t *testing.T) {
	for name, c := range settingsCases {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			file := filepath.Join(home, c.file)
			must.Write(t, file, c.text)
			got := Find(Env{"HOME=" + home}, t.TempDir()).Settings[file]
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// No text before a credential keeps it from being taken out.
func FuzzCleanSettings(f *testing.F) {
	for _, c := range settingsCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "hunter2hunter2"
		if strings.Contains(text, "hunter") {
			t.Skip()
		}
		s := &Set{}
		s.cleanXML(text)
		if clean := s.cleanLines(text + "\n_authToken=" + secret + "\n" + secret + "\nurl=https://ada:" + secret + "@a.test\n"); strings.Contains(clean, secret) {
			t.Errorf("the secret is in %q", clean)
		}
	})
}
