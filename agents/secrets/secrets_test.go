package secrets

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	hex    = "0123456789abcdef"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base62 = upper + "abcdefghijklmnopqrstuvwxyz0123456789"
)

// madeUp returns random text, so that no secret is written in this file.
func madeUp(seed uint64, alphabet string, length int) string {
	random, text := rand.New(rand.NewPCG(seed, 1)), make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func token(seed uint64) string { return "ghp_" + madeUp(seed, base62, 36) }

func marker(end string) string { return "-----" + end + " RSA PRIVATE" + " KEY-----" }

func keyLines() []string {
	return []string{madeUp(1, base62+"/", 64), madeUp(2, base62+"/", 64), madeUp(3, base62+"/", 64), madeUp(4, base62, 22) + "=="}
}

func TestEveryRuleCanBeUsed(t *testing.T) {
	for i := range rules {
		r := &rules[i]
		for _, l := range []*lazyRegexp{&r.pattern, &r.path, &r.filter.required, &r.filter.secrets, &r.filter.matches, &r.filter.lines, &r.filter.paths} {
			l.get()
		}
		if r.generic() && r.fitsOutline("") {
			t.Errorf("the outline of %s spares no text", r.id)
		}
		if len(r.keywords) == 0 || slices.ContainsFunc(r.keywords, func(k string) bool { return len(k) < keywordStart }) {
			t.Errorf("%s would never be tried, with the keywords %q", r.id, r.keywords)
		}
	}
}

func TestSecretsAreFound(t *testing.T) {
	stripe := "sk_" + "live_" + madeUp(1, base62, 24)
	for _, c := range []struct{ rule, path, before, secret, after string }{
		{"github-pat", "", "TOKEN=", token(1), "\n"},
		{"github-pat", "package-lock.json", `"resolved": "https://`, token(1), `@github.com/a/b"`},
		{"github-pat", "", strings.Repeat("api,key,", 5000), token(1), strings.Repeat(",token", 5000)},
		{"stripe-access-token", "", "Use ", stripe, ", please."},
		{"stripe-access-token", "", "<key>", stripe, "</key>"},
		{"aws-access-token", "", "id = ", "AKIA" + madeUp(1, upper, 16), ""},
		{"aws-secret-access-key", "", "aws_secret_access_key = ", madeUp(1, base62+"/+", 40), "\r\n"},
		{"anthropic-api-key", "", "'", "sk-ant-" + "api03-" + madeUp(1, base62, 93) + "AA", "'"},
		{"openai-api-key", "", "", "sk-proj-" + madeUp(1, base62, 74) + "T3Blb" + "kFJ" + madeUp(2, base62, 74), ""},
		{"slack-bot-token", "", "", "xoxb-" + madeUp(1, hex[:10], 12) + "-" + madeUp(2, hex[:10], 12) + "-" + madeUp(1, base62, 24), ""},
		{"model-provider-key", "", "", "sk-ant-" + "oat01-" + madeUp(1, base62, 90), ""},
		{"authorization-header", "", "> Authorization: Bearer ", madeUp(1, base62, 40), "\r\n"},
		{"jwt", "", "Bearer ", "eyJ" + madeUp(1, base62, 30) + ".eyJ" + madeUp(2, base62, 3000) + "." + madeUp(3, base62, 43), "\n"},
		{"generic-api-key", "", "const apiKey =\n  \"", madeUp(1, base62, 32), `";`},
		{"generic-api-key", "", "SESSION_SECRET=", madeUp(1, hex, 64), ""},
		{"generic-password", "", `password: "`, "x7!" + madeUp(1, base62, 12), `"`},
		{"generic-credential-uri", "", "postgres://app:", "7" + madeUp(1, base62, 12), "@db.internal/shop"},
		{"kubernetes-secret-yaml", "s.yaml", "kind: Secret\nmetadata:\n  name: db\ndata:\n  ", "url: " + madeUp(1, base62, 24), "\n"},
	} {
		text := c.before + c.secret + c.after
		found := new(Masker).Find(c.path, text)
		if len(found) != 1 || found[0].Rule != c.rule || !slices.Equal(found[0].Values(text), []string{c.secret}) {
			t.Errorf("%s in %.80q: found %v", c.rule, text, found)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		madeUp(1, base62+"+/", 200) + "+EAAA" + madeUp(1, base62, 60) + "\n",
		"commit " + madeUp(1, hex, 40),
		"cache_key = '" + madeUp(1, hex, 64) + "'",
		`"src/tokenizer.py": "` + madeUp(1, hex, 64) + `"`,
		`"integrity": "sha512-` + madeUp(1, base62, 86) + `=="`,
		"golang.org/x/oauth2 v0.36.0 h1:" + madeUp(1, base62, 43) + "=",
		"github.com/goji/httpauth,v0.0.0-20160601135302-2da839ab0f4d",
		"config.PrivateKey = testEd25519PrivateKey",
		"password = base64.b64decode(raw)\ntoken = self.oauth2_client.token_v2",
		`"NextToken": "` + madeUp(1, base62, 40) + `"`,
		"API_KEY=\nBUILD=" + madeUp(1, base62, 30),
		"postgres://postgres:postgres@db/test redis://:${PASSWORD_1}@cache https://user:password123@host",
		"AKIA" + "IOSFODNN7EXAMPLE ghp_" + strings.Repeat("x", 36),
		"const begin = `" + marker("BEGIN") + "`\n\nfunc isKey(text string) bool { return strings.HasPrefix(text, begin) }\n\nconst end = `" + marker("END") + "`",
		"-----BEGIN CERTIFICATE-----\n" + strings.Join(keyLines(), "\n") + "\n-----END CERTIFICATE-----",
	} {
		if masked := new(Masker).Mask(text); masked != text {
			t.Errorf("%q became %q", text, masked)
		}
	}
}

func TestPrivateKeyIsMaskedHoweverItIsShown(t *testing.T) {
	body := keyLines()
	whole := slices.Concat([]string{marker("BEGIN")}, body, []string{marker("END")})
	for name, text := range map[string]string{
		"file": strings.Join(whole, "\n"), "json": strings.Join(whole, `\n`), "code": strings.Join(whole, "\\n\" +\n\t\""),
		"diff": strings.Join(whole, "\n+"), "grep": strings.Join(whole, "\ndeploy/key.pem:12: "),
		"head": strings.Join(whole[:3], "\n"), "tail": strings.Join(whole[2:], "\n"),
	} {
		masked := new(Masker).Mask(text)
		if slices.ContainsFunc(body, func(line string) bool { return strings.Contains(masked, line[:12]) }) ||
			strings.Count(masked, "\n+") != strings.Count(text, "\n+") || strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Errorf("%s: %s", name, masked)
		}
	}
}

func TestMaskedTextIsRestored(t *testing.T) {
	pieces := []string{
		token(1), token(2), "live-key-1", "[masked]", "[masked:abcdef]", "\n", "\r\n", " ", "key = ", `"`, "x", "password=x7" + madeUp(1, base62, 14),
		marker("BEGIN") + "\n" + strings.Join(keyLines(), "\n") + "\n" + marker("END"),
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		var shown, resumed Masker
		shown.AddKey("live-key-1")
		resumed.AddKey("live-key-1")
		masked := shown.Mask(text)
		if strings.Contains(masked, token(1)) || strings.Contains(masked, "live-key-1") || strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Fatalf("masked: %q", masked)
		}
		// Only where a real [masked] makes two lines look alike may it refuse.
		restored, err := resumed.Restorer(File{Text: text}).Restore(masked)
		if err == nil && restored != text || err != nil && !strings.Contains(text, "[masked]") {
			t.Fatalf("restored: %q, %v", restored, err)
		}
	})
}

func TestRestoreDoesNotGuess(t *testing.T) {
	var m Masker
	m.AddKey("live-key-1")
	m.AddKey("live-key-2")
	two := m.Restorer(File{Text: "a=live-key-1\nb=live-key-2\n"})
	if got, err := two.Restore("b=[masked]\n  a=[masked]\n"); err != nil || got != "b=live-key-2\n  a=live-key-1\n" {
		t.Errorf("%q, %v", got, err)
	}
	for _, text := range []string{"c=[masked]", new(Masker).Mask(token(1))} {
		if got, err := two.Restore(text); err == nil {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got, err := m.Restorer().Restore("c=[masked]"); err != nil || got != "c=[masked]" {
		t.Errorf("a live key was put in a new file: %q, %v", got, err)
	}
}

func TestTheWordMaskedIsAKeyOnlyInAKeysPlace(t *testing.T) {
	var m Masker
	m.AddKey("live-key-1")
	r := m.Restorer(File{Text: "a=live-key-1\nend\n"})
	for text, want := range map[string]string{"renamed=[masked]": "renamed=live-key-1", "a=[masked]\nlogs say [masked]": "a=live-key-1\nlogs say [masked]"} {
		if got, err := r.Restore(text); err != nil || got != want {
			t.Errorf("%q, %v", got, err)
		}
	}
	for old, want := range map[string]string{"=[masked]": "b=live-key-1", "end": "b=[masked]"} {
		if _, got, err := r.RestoreEdit(old, "b=[masked]"); err != nil || got != want {
			t.Errorf("in the place of %q: %q, %v", old, got, err)
		}
	}
}

func TestInValue(t *testing.T) {
	for value, want := range map[string]bool{
		token(1): true, "--token " + token(1): true, "postgres://u:pw@localhost/x": true, "jdbc:mysql://db/x?password=pw": true,
		"https://proxy.golang.org,direct": false, "/usr/bin:/bin": false, madeUp(1, hex, 40): false, "ssh://git@host/repo": false,
	} {
		if InValue("SETTING", value) != want {
			t.Errorf("%q: want %v", value, want)
		}
	}
}

func TestIsCredentialFile(t *testing.T) {
	for file, want := range map[File]bool{
		{".env", ""}: true, {"api/.env.production", ""}: true, {"prod.env", ""}: true, {"deploy/id_rsa", ""}: true, {"cert.P12", ""}: true,
		{".npmrc", "//registry.npmjs.org/:_authToken=abcd"}: true, {"tls.pem", marker("BEGIN")}: true,
		{".env.example", ""}: false, {"sample.env", ""}: false, {"id_rsa.pub", ""}: false, {".env.d.ts", ""}: false, {".env/lib/x.txt", ""}: false,
		{".npmrc", "save-exact=true\n//r/:_authToken=${NPM_TOKEN}"}: false, {"ca.pem", "-----BEGIN CERTIFICATE-----"}: false,
		{"credentials.go", "token = read()"}: false,
	} {
		if IsCredentialFile(file.Path, func() string { return file.Text }) != want {
			t.Errorf("%v: want %v", file, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("token = " + token(1) + "\n" + marker("BEGIN") + keyLines()[0])
	f.Add("curl -u \"a:b1c2\n d\" http://u:" + madeUp(1, base62, 9) + "@h")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, s := range new(Masker).Find("a.yaml", text) {
			for _, part := range s.Parts {
				if part.Start < end || part.End <= part.Start || part.End > len(text) {
					t.Fatalf("%v after %d", part, end)
				}
				end = part.End
			}
		}
	})
}
