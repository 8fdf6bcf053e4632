package toolchain

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// askLimit bounds the wait for the toolchains and their registries.
const askLimit = 30 * time.Second

// Ask returns the registries that the installed toolchains say they use, and
// the servers that those registries send downloads to. The toolchains run in
// an empty folder, so no project has a say. One that fails names nothing.
func (s *Set) Ask() []string {
	dir, err := os.MkdirTemp("", "baton-ask-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(context.Background(), askLimit)
	defer cancel()
	a := asker{set: s, ctx: ctx, dir: dir}
	questions := []func() []string{a.goChecksums, a.npm, a.yarn, a.python, a.cargo, a.maven, a.gem}
	answers := make([][]string, len(questions))
	var asking sync.WaitGroup
	for i, question := range questions {
		asking.Go(func() { answers[i] = question() })
	}
	asking.Wait()
	return slices.Concat(answers...)
}

// GoProxy returns Go's list of module proxies as the user set it, or "".
func (s *Set) GoProxy() string { return s.lookups.Get("GOPROXY") }

// GoProxies returns the HTTP module proxies that Go would use, passwords included.
func (s *Set) GoProxies() []string {
	list := s.GoProxy()
	if list == "" {
		ctx, cancel := context.WithTimeout(context.Background(), askLimit)
		defer cancel()
		list = asker{set: s, ctx: ctx, dir: "/"}.run(nil, "go", "env", "GOPROXY")
	}
	return slices.DeleteFunc(address().FindAllString(list, -1), func(proxy string) bool { return strings.HasPrefix(proxy, "file:") })
}

type asker struct {
	set *Set
	ctx context.Context
	dir string
}

// run returns what a program prints, or "" if it is not installed.
func (a asker) run(env []string, name string, args ...string) string {
	program := a.set.program(name)
	if program == "" {
		return ""
	}
	cmd := exec.CommandContext(a.ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = a.dir, time.Second
	quiet := []string{"COREPACK_ENABLE_NETWORK=0", "RUSTUP_AUTO_INSTALL=0", "GOTOOLCHAIN=local", "npm_config_update_notifier=false", "npm_config_logs_max=0", "NO_COLOR=1"}
	cmd.Env = slices.Concat(a.set.user, quiet, env)
	out, _ := cmd.Output() // some say where they would look only by failing
	return string(out)
}

// get returns the start of a registry's answer.
func (a asker) get(address, accept string) string {
	request, err := http.NewRequestWithContext(a.ctx, http.MethodGet, address, nil)
	if err != nil {
		return ""
	}
	request.Header.Set("Accept", accept)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	return string(text)
}

// firstGroups returns the first group of each match.
func firstGroups(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return slices.Compact(found)
}

const addressLine = `(?m)^(https?://\S+)`

// goChecksums reads a value of the form NAME[+KEY] [URL].
func (a asker) goChecksums() []string {
	value := strings.TrimSpace(a.run(nil, "go", "env", "GOSUMDB"))
	name, _, _ := strings.Cut(value, "+")
	if urls := address().FindAllString(value, 1); len(urls) > 0 || !strings.Contains(name, ".") {
		return urls
	}
	return []string{"https://" + name}
}

func (a asker) npm() []string {
	return firstGroups(addressLine, a.run(nil, "npm", "config", "get", "registry")+a.run(nil, "pnpm", "config", "get", "registry"))
}

// yarn asks by the key's name in version 1 and in the later ones.
func (a asker) yarn() []string {
	return firstGroups(addressLine, a.run(nil, "yarn", "config", "get", "registry")+a.run(nil, "yarn", "config", "get", "npmRegistryServer"))
}

// python reads the index from pip's or uv's help, which gives the one in force.
func (a asker) python() []string {
	const option = `(?s)--index-url <.*?(https?://[^\s)>]+)`
	indexes := firstGroups(option, a.run([]string{"COLUMNS=1000"}, "python3", "-m", "pip", "install", "--help"))
	if len(indexes) == 0 {
		indexes = firstGroups(option, a.run(nil, "uv", "help", "pip", "install"))
	}
	found := slices.Clone(indexes)
	for _, index := range indexes {
		// Every index has pip, and its page says where the files are.
		page := a.get(strings.TrimSuffix(index, "/")+"/pip/", "text/html")
		found = append(found, firstGroups(`href="(https?://[^/"]+)`, page)...)
	}
	return found
}

// cargo asks each index where its crates are.
func (a asker) cargo() []string {
	home := a.set.cargoHome()
	settings := a.set.Settings[filepath.Join(home, "config")] + a.set.Settings[filepath.Join(home, "config.toml")]
	indexes := firstGroups(`sparse\+(https?://[^\s"']+)`, settings+strings.Join(a.set.Env, "\n"))
	if !strings.Contains(settings, "replace-with") {
		indexes = append(indexes, a.cargoIndex()...)
	}
	found := slices.Clone(indexes)
	for _, index := range indexes {
		found = append(found, firstGroups(`"dl"\s*:\s*"(https?://[^/"]+)`, a.get(strings.TrimSuffix(index, "/")+"/config.json", "application/json"))...)
	}
	return found
}

// cargoIndex watches Cargo try to reach its default index, through a proxy
// that lets nothing by. No command of Cargo's prints that address.
func (a asker) cargoIndex() (found []string) {
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			conn, err := proxy.Accept()
			if err != nil {
				return
			}
			if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				found = append(found, "https://"+strings.TrimSuffix(request.Host, ":443"))
			}
			conn.Close()
		}
	})
	env := []string{"CARGO_HOME=" + a.dir, "CARGO_HTTP_PROXY=" + proxy.Addr().String(), "CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false", "no_proxy=", "NO_PROXY="}
	// No crate has this version, so nothing can come to be installed.
	a.run(env, "cargo", "install", "cargo@0.0.0-none")
	proxy.Close()
	watching.Wait()
	return slices.Compact(found)
}

// maven, offline, says where it would have looked for a plugin.
func (a asker) maven() []string {
	said := a.run(nil, "mvn", "--offline", "--batch-mode", "-Dmaven.repo.local="+a.dir, "baton:none:1:none")
	return firstGroups(`Cannot access \S+ \((https?://[^\s)]+)`, said)
}

func (a asker) gem() []string { return firstGroups(addressLine, a.run(nil, "gem", "sources")) }
