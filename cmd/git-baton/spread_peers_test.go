//go:build peers

package main

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/audit"
)

var (
	spreadItems  = flag.Int("items", 48, "how many files TestSpreadOverSSH changes")
	spreadSource = flag.String("source", "container", "the `FOLDER` of Go's src that TestSpreadOverSSH works in; it is copied until it has enough files")
)

// TestSpreadRecipes needs actionlint, shellcheck, check-jsonschema and kubernetes-validate on PATH.
func TestSpreadRecipes(t *testing.T) {
	for _, check := range [][]string{
		{"actionlint", "spread-github.yml"},
		{"check-jsonschema", "--builtin-schema", "vendor.github-workflows", "spread-github.yml"},
		{"kubernetes-validate", "--strict", "spread-kubernetes.yml"},
	} {
		cmd := exec.Command(check[0], check[1:]...)
		cmd.Dir = "../../docs/ci"
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "WARN") {
			t.Errorf("%v: %v\n%s", check, err, out)
		}
	}
}

// TestSpreadOverSSH has GNU parallel run six shards on three hosts, each an sshd
// on loopback with a home and a clone of its own. A fourth serves the remote. One
// host is killed midway, and one shard is started twice. It needs parallel and OpenSSH on PATH.
func TestSpreadOverSSH(t *testing.T) {
	const shards, atOnce = 6, 2
	p := newPlayground(t, nil)
	files := importGoSource(t, p)
	each := slices.Concat([]string{"each"}, files, []string{"--concurrency", strconv.Itoa(atOnce), "--max-cost", "100", "--verify", "! grep -F 'interface{}' {path}"})
	task := []string{"--", "Write any for interface{}."}

	model := &migration{started: map[string]int{}}
	p.server.Handle(model.reply)
	began := time.Now()
	local := p.mustFinish(slices.Concat(each, task)...)
	t.Logf("on one machine: %s, %d requests", time.Since(began).Round(time.Second), len(p.server.Requests()))

	c := newCluster(t, p)
	jobs := filepath.Join(c.dir, "jobs")
	engine := fmt.Sprintf(`spread.command = "sed 2p | parallel --will-cite --retries 4 --joblog %s --ssh 'ssh -F %s' -S 2/host1,3/host2,2/host3 'cd ~/repo && eval {}'"`, jobs, c.config)
	c.write(filepath.Join(p.home, ".pi", "agent", "baton.toml"), engine)
	model = &migration{started: map[string]int{}, pushed: c.pushed, killAt: len(files) / 3, kill: c.hosts["host1"].kill}
	p.server.Handle(model.reply)
	began, before := time.Now(), len(p.server.Requests())
	spread := p.mustFinish(slices.Concat(each, []string{"--spread", strconv.Itoa(shards)}, task)...)
	t.Logf("spread: %s, %d requests; %d items had been pushed when the host was killed; %d were begun again, %d of them after another's push",
		time.Since(began).Round(time.Second), len(p.server.Requests())-before, len(model.safe), len(model.again), model.late)

	log, _ := os.ReadFile(filepath.Join(p.Dir, ".git", "baton", "runs", string(spread.ID), "spread.log")) // only to be shown
	ran, _ := os.ReadFile(jobs)
	t.Logf("parallel's jobs:\n%s%s", ran, strings.Join(regexp.MustCompile(`(?m)^. .* shard \d.*\n`).FindAllString(string(log), -1), ""))

	if got, want := codeOf(p, spread), codeOf(p, local); got != want || got == p.Git("rev-parse", "HEAD^{tree}") {
		t.Errorf("the code is %s, and on one machine %s", got, want)
	}
	if len(model.safe) == 0 || len(model.again) == 0 {
		t.Errorf("the kill came after %d items and cut off %d, so it tested nothing", len(model.safe), len(model.again))
	}
	// Only what was under way may be begun again: on the killed host's two shards, and where the twins meet.
	if most := 2*2*atOnce + 2*atOnce; len(model.again) > most {
		t.Errorf("%d items were begun again, and at most %d can have been under way", len(model.again), most)
	}
	for _, name := range model.again {
		if slices.Contains(model.safe, name) {
			t.Errorf("%s was paid for again", name)
		}
	}
	if out, err := p.command("verify", "last").CombinedOutput(); err != nil {
		t.Errorf("verify: %v\n%s", err, out)
	}
	if refs := p.Git("ls-remote", "origin", "refs/baton-shards/*"); refs != "" {
		t.Errorf("the remote still has\n%s", refs)
	}
}

// importGoSource commits a folder of Go's source, and returns files of it that say interface{}.
// Where the standard library already says any, it is put back as it once was.
func importGoSource(t *testing.T, p *playground) (files []string) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, word := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src", *spreadSource)), regexp.MustCompile(`\bany\b`)
	for copies := 0; len(files) < *spreadItems && copies < *spreadItems; copies++ {
		dir := fmt.Sprint("src", copies)
		err := os.CopyFS(filepath.Join(p.Dir, dir), source)
		if err == nil {
			err = fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, err error) error {
				text, _ := fs.ReadFile(source, name) // a folder has none
				if err != nil || len(files) == *spreadItems || !strings.HasSuffix(name, ".go") || strings.Contains(name, "testdata") || !word.Match(text) {
					return err
				}
				files = append(files, dir+"/"+name)
				return os.WriteFile(filepath.Join(p.Dir, dir, name), word.ReplaceAll(text, []byte("interface{}")), 0o600)
			})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	p.Git("add", "-A", "-f")
	p.Git("commit", "-qm", "Import")
	return files
}

func codeOf(p *playground, run audit.Summary) string {
	entries := slices.DeleteFunc(strings.Split(p.Git("ls-tree", run.Commit), "\n"), func(line string) bool { return strings.HasSuffix(line, "\t.pi") })
	cmd := exec.Command("git", "mktree")
	cmd.Dir, cmd.Stdin = p.Dir, strings.NewReader(strings.Join(entries, "\n")+"\n")
	tree, err := cmd.Output()
	if err != nil {
		p.t.Fatal(err)
	}
	return strings.TrimSpace(string(tree))
}

// migration is the model. It counts how often each file is begun, and kills a host once so many have been.
type migration struct {
	pushed func() []string
	killAt int
	kill   func()

	mu      sync.Mutex
	started map[string]int
	// safe are the files that had been pushed by the kill, and again those that were begun twice, late of them after a push.
	safe, again []string
	late        int
}

var migrated = regexp.MustCompile(`path alone: (\S+)`)

func (m *migration) reply(r modeltest.Request) modeltest.Reply {
	const latency = 300 * time.Millisecond
	if r.Turn > 0 {
		return modeltest.Reply{Text: "Done.", Delay: latency}
	}
	name := migrated.FindStringSubmatch(modeltest.OwnText(r.Messages[0].Text))[1]
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.started[name]++; m.started[name] > 1 && m.pushed != nil {
		m.again = append(m.again, name)
		if slices.Contains(m.pushed(), name) {
			m.late++
		}
	}
	if m.kill != nil && len(m.started) >= m.killAt {
		if m.safe = m.pushed(); len(m.safe) > 0 {
			m.kill()
			m.kill = nil
		}
	}
	command := fmt.Sprintf(`{"command":"sed -i 's/interface{}/any/g' %s"}`, name)
	return modeltest.Reply{Calls: []modeltest.Call{{Name: "bash", Args: command}}, Delay: latency}
}

// cluster is the hosts of a test, which know only its own keys.
type cluster struct {
	t      *testing.T
	dir    string
	config string
	hosts  map[string]*sshHost
}

func newCluster(t *testing.T, p *playground) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), hosts: map[string]*sshHost{}}
	c.config = filepath.Join(c.dir, "ssh_config")
	c.shell(p.home, `ssh-keygen -q -t ed25519 -N '' -f host_key; ssh-keygen -q -t ed25519 -N '' -f user_key
		echo "test $(cat host_key.pub)" >known_hosts; git clone -q --bare "$0" remote.git; git -C remote.git config uploadpack.allowFilter true`, p.Dir)
	config := ""
	for _, name := range []string{"remote", "host1", "host2", "host3"} {
		config += fmt.Sprintf("Host %s\nPort %d\n", name, c.start(name))
	}
	c.write(c.config, config+fmt.Sprintf("Host *\nHostName 127.0.0.1\nHostKeyAlias test\nUserKnownHostsFile %[1]s/known_hosts\n"+
		"IdentityFile %[1]s/user_key\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\nKexAlgorithms curve25519-sha256\n", c.dir))
	remote := "remote:" + c.dir + "/remote.git"
	for name, kind := range map[string]string{"host1": "--no-tags", "host2": "--depth=1", "host3": "--filter=blob:none"} {
		home := filepath.Join(c.dir, name)
		if err := p.server.WriteHome(filepath.Join(home, ".pi", "agent")); err != nil {
			t.Fatal(err)
		}
		c.shell(home, `git config --global user.name "$0"; git config --global user.email "$0@example.com"
			git config --global core.sshCommand "ssh -F $1"; git clone -q "$2" "$3" ~/repo`, name, c.config, kind, remote)
	}
	p.Git("config", "core.sshCommand", "ssh -F "+c.config)
	p.Git("remote", "add", "origin", remote)
	return c
}

func (c *cluster) write(file, text string) {
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) shell(home, script string, args ...string) {
	cmd := exec.Command("sh", append([]string{"-ec", script}, args...)...)
	cmd.Dir, cmd.Env = c.dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// start starts a host's sshd, and returns its port once it answers.
func (c *cluster) start(name string) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	config := filepath.Join(c.dir, name+".conf")
	c.write(config, fmt.Sprintf("ListenAddress %s\nHostKey %[2]s/host_key\nAuthorizedKeysFile %[2]s/user_key.pub\nAuthenticationMethods publickey\n"+
		"PidFile none\nStrictModes no\nPermitUserRC no\nMaxStartups 100\nLogLevel ERROR\nAcceptEnv GIT_PROTOCOL\nSetEnv HOME=%[2]s/%s \"PATH=%s\" GIT_CONFIG_NOSYSTEM=1\n",
		address, c.dir, name, os.Getenv("PATH")))
	sshd, err := exec.LookPath("sshd") // it must be started by its whole path
	if err != nil {
		c.t.Fatal(err)
	}
	host := &sshHost{sshd: exec.Command(sshd, "-D", "-e", "-f", config)}
	host.sshd.Stderr = os.Stderr
	if err := host.sshd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.hosts[name] = host
	c.t.Cleanup(host.kill)
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address.String()); err == nil {
			connection.Close()
			return address.Port
		}
	}
	c.t.Fatalf("the sshd of %s did not start", name)
	return 0
}

// pushed lists the files whose items the remote has.
func (c *cluster) pushed() []string {
	out, err := exec.Command("git", "-C", c.dir+"/remote.git", "log", "--full-history", "--glob=refs/baton-shards", "--grep=^Baton-Status: done", "--format=", "--name-only", "--", "src*").Output()
	if err != nil {
		c.t.Error(err)
	}
	return strings.Fields(string(out))
}

type sshHost struct {
	sshd   *exec.Cmd
	killed sync.Once
}

// kill ends the sshd and all that it has started, as a power cut would.
func (h *sshHost) kill() {
	h.killed.Do(func() {
		table, _ := exec.Command("ps", "-A", "-o", "pid=,ppid=").Output()
		children := map[int][]int{}
		for line := range strings.Lines(string(table)) {
			var pid, parent int
			if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
				children[parent] = append(children[parent], pid)
			}
		}
		for pids := []int{h.sshd.Process.Pid}; len(pids) > 0; pids = append(pids[1:], children[pids[0]]...) {
			_ = syscall.Kill(pids[0], syscall.SIGKILL) // it may have ended by itself
		}
		_ = h.sshd.Wait()
	})
}
