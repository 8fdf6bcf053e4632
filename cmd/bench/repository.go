package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Every repository has this file, for the steps to find.
const (
	needleFile = "login/password.go"
	needle     = "CheckPassword(user, given string)"
)

// repository is a test repository: its name, and its files.
type repository struct {
	name  string
	files func(ctx context.Context, add func(path string, content []byte)) error
}

func small() repository { return generated("small", 200) }
func huge() repository  { return generated("huge", 100_000) }

// generated has count files of Go, twenty to a folder.
func generated(name string, count int) repository {
	return repository{name, func(_ context.Context, add func(string, []byte)) error {
		for i := range count - 1 {
			text := fmt.Appendf(nil, "package part%d\n", i/20)
			for j := range 10 + i%40 {
				text = fmt.Appendf(text, "\nfunc F%dx%d() int { return %d }\n", i, j, i*j)
			}
			add(generatedName(i), text)
		}
		return nil
	}}
}

func generatedName(i int) string { return fmt.Sprintf("area%d/part%d/file%d.go", i/1000, i/20, i) }

// large is the source of Go's standard library.
func large() repository {
	return repository{"large", func(ctx context.Context, add func(string, []byte)) error {
		root, err := output(exec.CommandContext(ctx, "go", "env", "GOROOT"))
		if err != nil {
			return err
		}
		source := os.DirFS(filepath.Join(strings.TrimSpace(root), "src"))
		return fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := fs.ReadFile(source, path)
			add(path, content)
			return err
		})
	}}
}

// checkout returns this run's clone of a repository.
func (b *bench) checkout(ctx context.Context, r repository) (string, error) {
	if dir, ok := b.checkouts[r.name]; ok {
		return dir, nil
	}
	log.Printf("preparing the %s repository", r.name)
	origin, dir := filepath.Join(b.cache, r.name+".git"), filepath.Join(b.scratch, r.name)
	at := &site{home: b.scratch, dir: b.scratch}
	if _, err := os.Stat(origin); err != nil {
		if err := r.create(ctx, at, origin); err != nil {
			return "", err
		}
	}
	// Until its files are a second older than its index, git rereads them all at every command.
	_, err := output(at.shell(ctx, `git clone -q "$1" "$2"; cd "$2"; git config user.name Bench; git config user.email bench@example.com
		sleep 1; git status`, origin, dir))
	b.checkouts[r.name] = dir
	return dir, err
}

// create makes a bare repository with the files as its one commit.
func (r repository) create(ctx context.Context, at *site, dir string) error {
	importer := at.shell(ctx, `rm -rf "$1.new"; git init -q --bare -b main "$1.new"; git -C "$1.new" fast-import --quiet --done; mv "$1.new" "$1"`, dir)
	importer.Stderr = os.Stderr
	pipe, err := importer.StdinPipe()
	if err != nil {
		return err
	}
	if err := importer.Start(); err != nil {
		return err
	}
	stream := bufio.NewWriter(pipe)
	fmt.Fprint(stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 6\nFirst\n")
	add := func(path string, content []byte) {
		fmt.Fprintf(stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	add(needleFile, []byte("package login\n\nfunc "+needle+" bool { return lookup(user) == digest(given) }\n"))
	if err = r.files(ctx, add); err == nil {
		fmt.Fprint(stream, "done\n")
	}
	return errors.Join(err, stream.Flush(), pipe.Close(), importer.Wait())
}
