package deps

import (
	"crypto/sha256"
	"encoding/base64"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/gitops"
)

// makeVenv makes an environment at $V with an editable install of the checkout.
const makeVenv = `S=$V/lib/python3.12/site-packages; mkdir -p $V/bin $S/__pycache__ $S/shop-1.dist-info; touch $V/pyvenv.cfg
	printf '#!%s/bin/python\n' $V >$V/bin/tool; chmod +x $V/bin/tool; echo "VIRTUAL_ENV=\"$V\"" >$V/bin/activate
	printf '%s\n' $PWD/src $PWD-other/src >$S/shop.pth; echo "MAPPING = {'shop': '$PWD/shop'}" >$S/__editable___shop_finder.py
	touch $S/__pycache__/__editable___shop_finder.cpython-312.pyc; echo "{\"url\": \"file://$PWD\"}" >$S/shop-1.dist-info/direct_url.json
`

const checkVenv = `S=$V/lib/python3.12/site-packages
	grep -x "#!$V/bin/python" $V/bin/tool; test -x $V/bin/tool; grep "=\"$V\"" $V/bin/activate
	grep -x $PWD/src $S/shop.pth; grep /repo-other/src $S/shop.pth; grep "'$PWD/shop'" $S/__editable___shop_finder.py
	test -z "$(ls $S/__pycache__)"; grep "\"file://$PWD\"" $S/shop-1.dist-info/direct_url.json
`

func TestPythonInTheCheckout(t *testing.T) {
	bothWays(t, "V=$PWD/.venv; "+makeVenv, func(_ *testing.T, p *project) {
		venv := filepath.Join(p.checkout.Dir, ".venv")
		p.sandbox.Env = []string{"VIRTUAL_ENV=" + venv, "PYTHONPATH=/lib:" + p.checkout.Dir, "PATH=" + venv + "/bin:" + gitops.Getenv(p.sandbox.Env, "PATH")}
		const check = "V=$PWD/.venv; " + checkVenv + `test $VIRTUAL_ENV = $V; test $PYTHONPATH = /lib:$PWD; test $(command -v tool) = $V/bin/tool;`
		adds := p.step(check + `echo $PWD/more >>$S/shop.pth`)
		reads := p.step(check)
		p.step(check+`grep -x $PWD/more $S/shop.pth`, adds, reads)
	})
}

func TestPythonOutside(t *testing.T) {
	bothWays(t, "V=${PWD%/*}/env; "+makeVenv, func(_ *testing.T, p *project) {
		p.sandbox.Env = append(p.sandbox.Env, "VIRTUAL_ENV="+filepath.Join(p.dir, "env"))
		first := p.step("V=$VIRTUAL_ENV; " + checkVenv + `printf '#!%s/bin/python\n' $V >$V/bin/added`)
		p.step("V=$VIRTUAL_ENV; "+checkVenv+`grep -x "#!$V/bin/python" $V/bin/added`, first)
		p.sh(p.dir, `test ! -e env/bin/added; grep /repo/src env/lib/*/*/shop.pth`)
	})
}

func TestPoetryEnvironment(t *testing.T) {
	checkout, environments := t.TempDir(), t.TempDir()
	t.Setenv("POETRY_VIRTUALENVS_PATH", environments)
	sum := sha256.Sum256([]byte(checkout))
	name := "shop-" + base64.URLEncoding.EncodeToString(sum[:])[:8]
	(&project{t: t}).sh(environments, "touch "+checkout+"/pyproject.toml; mkdir other-12345678-py3.12 "+name+"-py3.11 "+name+"-py3.12\n"+
		`printf '[`+name+`]\nminor = "3.12"\n' >envs.toml`)
	if got, want := gitops.Getenv(environment{}.withPoetry(checkout), "VIRTUAL_ENV"), filepath.Join(environments, name+"-py3.12"); got != want {
		t.Errorf("VIRTUAL_ENV is %q, want %q", got, want)
	}
}

func TestNodeLinksAndShims(t *testing.T) {
	const checkout = `mkdir -p node_modules/.bin node_modules/@s pkg ../sibling; touch pkg/x ../sibling/y; cd node_modules
		ln -s ${PWD%/*}/pkg @s/absolute; ln -s ../pkg relative; ln -s ../../sibling sibling
		echo "NODE_PATH=\"$PWD/.pnpm:$PWD/a\"" >.bin/shim; echo 'storeDir: /store/v10' >.modules.yaml; cd ..`
	bothWays(t, checkout, func(_ *testing.T, p *project) {
		p.sandbox.Moved = map[string]string{"/store": "/private"}
		p.sandbox.Env = append(p.sandbox.Env, "TOOLS=/store/bin")
		p.step(`test $TOOLS = /store/bin; cd node_modules; test $(readlink @s/absolute) = ${PWD%/*}/pkg; test $(readlink relative) = ../pkg
			test $(readlink sibling) = ${PWD%/*/*}/sibling; grep "\"$PWD/.pnpm:$PWD/a\"" .bin/shim; grep /private/v10 .modules.yaml`)
	})
}

func TestBuildOutput(t *testing.T) {
	const checkout = `mkdir -p target/debug/.fingerprint/dep; echo old >target/debug/.fingerprint/dep/x; touch Cargo.toml
		mkdir -p java/target/classes build/sub; touch java/pom.xml java/target/app.jar java/target/classes/Gone.class; echo /java/target >>.gitignore
		touch build/CMakeCache.txt; echo "cc -I$PWD/include" >build/sub/flags.make`
	bothWays(t, checkout, func(t *testing.T, p *project) {
		p.sandbox.Env = append(p.sandbox.Env, "CARGO_TARGET_DIR=/shared/target")
		p.keep("build")
		s := p.begin("")
		p.sh(p.checkout.Dir, `cd target; echo new >debug/.fingerprint/dep/x; mkdir -p debug/.fingerprint/own release/.fingerprint/own; touch ../build/own`)
		s.run(`grep old target/debug/.fingerprint/dep/x; test -z "$(find target build -name own)"; test -z "$CARGO_TARGET_DIR"
			test "$(ls java/target)" = app.jar; grep -e "-I$PWD/include" build/sub/flags.make`)
		if !s.view.BuildOutput {
			t.Error("the view does not tell of the build output")
		}
		p.keep("!target")
		if p.begin("").view.BuildOutput {
			t.Error("a view without folders tells of build output")
		}
	})
}

func TestMoves(t *testing.T) {
	m := movesOf(&layer{Places: map[string]string{"/app": "/app/pool/my 2"}}, []*layer{{Places: map[string]string{"/app": "/app/pool/1"}}})
	for text, want := range map[string]string{
		"/app":                          "/app/pool/my 2",
		"'/app/src':/app/pool/1/src":    "'/app/pool/my 2/src':/app/pool/my 2/src",
		"file:///app":                   "file:///app/pool/my%202",
		"/app/pool/my 2/src":            "/app/pool/my 2/src",
		"/apple /app-2 /srv/app ../app": "/apple /app-2 /srv/app ../app",
	} {
		if got := m.apply(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestShebangWithSpace(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my env")
	script := fixShebang("#!/env/bin/python -E\npass\n", "#!"+dir+"/bin/python -E\npass\n")
	cmd := exec.Command("sh", "-ec", `mkdir -p "$1/bin"; cd "$1"; ln -s /bin/echo bin/python; printf %s "$2" >tool; chmod +x tool; ./tool 'a b'`, "sh", dir, script)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "./tool a b\n") {
		t.Errorf("the script\n%s\ngave %q, %v", script, out, err)
	}
}
