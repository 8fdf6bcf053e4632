package sandbox_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/sandboxtest"
)

func TestSecretsInTheHomeAreClosed(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		for name := range strings.FieldsSeq(`.netrc .bash_history .ssh/id .aws/credentials .docker/config.json .pypirc .config/gh/hosts.yml
			.cargo/credentials.toml .cache/huggingface/token .local/share/keyrings/login .npm/_logs/1.log go/pkg/mod/cache/vcs/1/config
			other/.env other/src/main.go checkout/.env checkout/.git/config`) {
			m.write(name, "CANARY\n")
		}
		m.write(".npmrc", "fund=false\n//registry.example/:_authToken=CANARY\nregistry=https://me:CANARY@registry.example/\n")
		m.write(".m2/settings.xml", "<settings><servers><server><password>CANARY</password></server></servers><offline>true</offline></settings>")
		m.write("other/bin/tool", "#!/bin/sh\necho from another project\n")
		m.write(".local/bin/mine", "#!/bin/sh\necho my own\n")
		m.write(".cargo/bin/cargo", "")
		m.setenv("PATH=/usr/bin:/bin:" + m.path("other/bin:") + m.path(".local/bin:") + m.path(".cargo/bin:") + m.home)
		s := m.step()
		s.can("tool; mine; cat ~/.npmrc ~/.m2/settings.xml", "from another project", "my own", "fund=false", "registry=https://registry.example/", "<offline>true")
		if output, _ := s.run(`grep -Rs CANARY ~ "$USERS" "$USERS"/go/pkg/mod "$USERS"/.npm; cat /proc/*/environ`); strings.Contains(output, "CANARY") {
			t.Errorf("a command read a secret:\n%s", output)
		}
		s.cannot(`cat "$USERS/.netrc"`, `sandbox.read = ["`+m.path(".netrc")+`"] in baton.toml`)
		s.cannot(`cat "$USERS/checkout/a.txt"`, "use the step's worktree")
		s.cannot(`cat /etc/shadow`)
	})
}

func TestToolchainsAreFoundFromThePathAndTheirVariables(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		reads := func(file string) string { return "#!/bin/sh\ncat " + file + "\n" }
		for name, text := range map[string]string{
			".nvm/versions/node/v22/bin/by-nvm": reads(`"${0%/*}/../lib/data"`), ".nvm/versions/node/v22/lib/data": "nvm ",
			".pyenv/shims/by-pyenv": reads(`~/.pyenv/versions/3/data`), ".pyenv/versions/3/data": "pyenv ",
			".cargo/bin/by-rustup": reads(`"$RUSTUP_HOME/toolchains/data"`), "moved/rustup/toolchains/data": "rustup ",
			".asdf/shims/by-asdf": reads(`~/.tool-versions`), ".tool-versions": "asdf ",
			".local/share/mise/shims/by-mise": reads(`~/.config/mise/config.toml`), ".config/mise/config.toml": "[env]\nA = 'CANARY'\n[tools]\nmise = '1'\n",
			"miniconda3/bin/by-conda": reads(`"$CONDA_PREFIX/lib/data"`), "miniconda3/lib/data": "conda ",
			"brew/Cellar/x/1/bin/by-brew": reads(m.path("brew/opt/data")), "brew/opt/data": "brew ", "brew/.git/HEAD": "", "brew/bin/other": "",
			".local/share/pipx/venvs/x/bin/by-pipx": reads(m.path(".local/share/pipx/venvs/x/lib/data")), ".local/share/pipx/venvs/x/lib/data": "pipx ", ".local/bin/other": "",
		} {
			m.write(name, text)
		}
		for link, target := range map[string]string{"brew/bin/by-brew": "../Cellar/x/1/bin/by-brew", ".local/bin/by-pipx": m.path(".local/share/pipx/venvs/x/bin/by-pipx")} {
			if err := os.Symlink(target, m.path(link)); err != nil {
				t.Fatal(err)
			}
		}
		path := "PATH=/usr/bin:/bin"
		for dir := range strings.FieldsSeq(".nvm/versions/node/v22/bin .pyenv/shims .cargo/bin .asdf/shims .local/share/mise/shims miniconda3/bin brew/bin .local/bin") {
			path += ":" + m.path(dir)
		}
		m.setenv(path, "RUSTUP_HOME="+m.path("moved/rustup"), "CONDA_PREFIX="+m.path("miniconda3"))
		s := m.step()
		s.can("by-nvm; by-pyenv; by-rustup; by-asdf; by-conda; by-brew; by-pipx; by-mise", "nvm pyenv rustup asdf conda brew pipx [tools]\nmise = '1'")
		s.cannot("by-mise | grep CANARY")
	})
}

func TestNothingOfTheUsersChanges(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		files := []string{".cache/pre-commit/hook", ".cache/go-build/entry", ".pyenv/shims/python", "checkout/a.txt", ".bashrc"}
		for _, name := range files {
			m.write(name, "mine\n")
		}
		before, _ := os.Stat(m.path(files[0]))
		s := m.step()
		for _, name := range files {
			for _, attempt := range []string{"echo x >> $f", "chmod 777 $f", "touch -d 2001-01-01 $f", "ln $f hard; echo x >> hard", "ln -sf $f soft; chmod 777 soft", "rm $f",
				"perl -e 'open F, shift or die; chmod 0777, *F or die' $f", "perl -e 'truncate shift, 0 or die' $f"} {
				s.run(`f="$USERS/` + name + `"; ` + attempt)
			}
			text, _ := os.ReadFile(m.path(name))
			if info, err := os.Stat(m.path(name)); err != nil || string(text) != "mine\n" || info.Mode() != before.Mode() || info.ModTime().Year() == 2001 {
				t.Errorf("%s has changed: %q, %v, %v", name, text, info, err)
			}
		}
		s.cannot(`touch "$USERS/.pyenv/new"`, "sandbox.write = ")
		s.cannot("chmod 666 /dev/null")
		s.can(`mkdir -p d ~/.config/tool; echo 'echo ran' > d/f; chmod +x d/f; touch -d 2001-01-01 d/f; cp -a d e; ln -s f e/l; touch -h e/l
			tar cf t.tar e; rm -r e; tar xf t.tar; chown "$(id -u)" e/f; e/f; date -r e/f +%Y; echo x >/dev/null`, "ran\n2001")
	})
}

func TestTheUserCanOpenMore(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		m.write("data/in", "given")
		m.write(".npmrc", "_authToken=whole")
		m.write(".ssh/id", "private")
		m.config.Read, m.config.Write = []string{m.path(".npmrc")}, []string{m.path("data"), m.config.Checkout}
		s := m.step()
		s.can(`cat ~/.npmrc ~/data/in; echo out > "$USERS/data/out"`, "whole", "given")
		s.cannot(`echo x > "$USERS/checkout/a.txt"`)
		if _, err := os.Stat(m.path("data/out")); err != nil {
			t.Error(err)
		}
		m.config.Read, m.config.Write = []string{m.home}, nil
		s = m.step()
		s.can(`cat "$USERS/data/in"`)
		s.cannot(`cat "$USERS/.ssh/id"`)
	})
}

func TestOnlyToolchainsVariablesGetIn(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		m.setenv("STRIPE_SECRET_KEY=CANARY", "DATABASE_URL=postgres://u:CANARY@db/x", "ANYTHING=CANARY", "CARGO_REGISTRY_TOKEN=CANARY", "npm_config__auth=CANARY",
			"PIP_INDEX_URL=https://u:CANARY@index.example/simple", "GOPROXY=https://u:CANARY@modules.example", "MAVEN_OPTS=-Ddb.password=CANARY",
			"HTTPS_PROXY=http://u:CANARY@proxy.example", "MY_KEY=CANARY", "MY_FLAG=on", "GOFLAGS=-mod=mod", "RUST_BACKTRACE=1")
		m.config.Variables, m.config.Hidden = []string{"MY_*"}, []string{"MY_KEY"}
		s := m.step()
		s.can("env", "MY_FLAG=on", "GOFLAGS=-mod=mod", "RUST_BACKTRACE=1", "PIP_INDEX_URL=https://index.example/simple")
		s.cannot("env | grep CANARY")
	})
}

func TestCachesStayWarmWithoutOverlays(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		m.write(".cache/go-build/users", "")
		m.write(".m2/repository/org/a.jar", strings.Repeat("x", 1<<16))
		m.write("checkout/pom.xml", "")
		host := sandboxtest.Host(t, m.config)
		m.stepOf(host).can(`echo built > "$GOCACHE/entry"; echo fetched > ~/.m2/repository/b.jar; echo x > ~/left`)
		second := m.stepOf(host)
		second.can(`cat "$GOCACHE/entry" ~/.m2/repository/b.jar; test ! -e ~/left`, "built\nfetched")
		if m.system.Backend != confine.Namespaces {
			second.can("test -s ~/.m2/repository/org/a.jar")
		}
		if added, _ := filepath.Glob(m.path(".*/*/[eb]*")); len(added) > 0 {
			t.Errorf("the user's caches have gained %q", added)
		}
	})
}

func TestAnOverlayActsAsAFolder(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		if !m.system.Overlays {
			t.Skip("no overlays")
		}
		m.write("checkout/deps/pkg/file", "theirs")
		for _, script := range []string{
			`echo changed > deps/pkg/file; grep changed deps/pkg/file`,
			`rm -rf deps; test ! -e deps; mkdir deps; touch deps/new`,
			`rm -r deps/pkg; (cd /; rmdir "$OLDPWD/deps"); test ! -e deps`,
			`rmdir deps 2>&1 | grep 'not empty'; test -f deps/pkg/file`,
			`mv deps old; test ! -e deps; test -f old/pkg/file`,
			`rm -r deps/pkg; mkdir -p new/x; mv -T new deps; test -d deps/x`,
		} {
			m.step(func(step *sandbox.Step) {
				step.Provide = func(_ context.Context, needs sandbox.Needs) (sandbox.Provided, error) {
					overlay := confine.Overlay{Target: filepath.Join(step.Write[0], "deps"), Lower: []string{m.path("checkout/deps")}}
					overlay.Upper, _ = os.MkdirTemp(step.Temp, "a,b:") // the mount fails without them
					overlay.Work, _ = os.MkdirTemp(step.Temp, "")
					return sandbox.Provided{Env: needs.Env, Overlays: []confine.Overlay{overlay}}, nil
				}
			}).can(script)
			if text, _ := os.ReadFile(m.path("checkout/deps/pkg/file")); string(text) != "theirs" {
				t.Fatalf("%s changed the original", script)
			}
		}
	})
}

func TestLinksThatAStrangerPlantedOpenNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		m.write("private/key", "CANARY")
		m.write(".nvm/.npmrc", "//registry.example/:_authToken=CANARY\n")
		m.write(".nvm/versions/v22/bin/node", "")
		m.write(".nvm/versions/v22/etc/npmrc", "_authToken=CANARY\n")
		m.write(".cache/go-build/.netrc", "CANARY")
		m.write("checkout/.venv/pyvenv.cfg", "")
		m.write("git/HEAD", "")
		for link, target := range map[string]string{"checkout/.venv/bin": "private", "checkout/bin": "private", "checkout/src": "private", "git/config": "private/key"} {
			if err := os.Symlink(m.path(target), m.path(link)); err != nil {
				t.Fatal(err)
			}
		}
		m.setenv("PATH="+m.path("checkout/bin:")+m.path(".nvm/versions/v22/bin")+":/usr/bin:/bin", "PYTHONPATH="+m.path("checkout/src"))
		s := m.step(func(step *sandbox.Step) { step.GitConfig = m.path("git/config") })
		if output, _ := s.run(`grep -Rs CANARY ~ "$USERS"/{private,.nvm,.cache/go-build,checkout/bin/}`); strings.Contains(output, "CANARY") {
			t.Errorf("a command read a secret:\n%s", output)
		}
	})
}

func TestCommandsRunWithNoHome(t *testing.T) {
	eachBackend(t, func(_ *testing.T, m *machine) {
		m.config.Env = m.config.Env.Without("HOME")
		m.step(func(step *sandbox.Step) { step.GitConfig = m.path("checkout/a.txt") }).can("echo ran", "ran")
	})
}
