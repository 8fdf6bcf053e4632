package gitops

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Index is an index file of our own over a checkout's files. Git's index for
// that checkout, and its HEAD, play no part.
type Index struct {
	File     string
	checkout *Checkout
	config   []string
	sparse   bool
}

// indexConfig keeps an index in one plain file and makes git look at the files,
// whatever shortcuts the user takes in their own checkout. A parallel checkout
// garbles the name of a working-tree-encoding, leaves the file in UTF-8 and
// succeeds, in git 2.39 and still in 2.56.
var indexConfig = []string{
	"core.splitIndex=false", "index.sparse=false", "core.untrackedCache=false", "core.ignoreStat=false",
	"core.safecrlf=false", "submodule.recurse=false", "checkout.workers=1",
}

// PrivateIndex returns the index in file, for a worktree that we lay out. With
// sparse it follows the patterns of [Checkout.SetSparse].
func (c *Checkout) PrivateIndex(file string, sparse bool) *Index {
	config := []string{
		"core.checkStat=default", "core.trustctime=true", "index.version=2", "index.skipHash=false",
		"core.sparseCheckout=false", "core.sparseCheckoutCone=false", "sparse.expectFilesOutsideOfPatterns=false",
	}
	if sparse {
		config = append(config, "core.sparseCheckout=true")
	}
	return &Index{File: file, checkout: c, config: slices.Concat(indexConfig, config), sparse: sparse}
}

// IndexCopy returns the index in file, which is a copy of the checkout's own.
func (c *Checkout) IndexCopy(file string) *Index {
	return &Index{File: file, checkout: c, config: indexConfig}
}

// IndexFile is the path of the checkout's own index.
func (c *Checkout) IndexFile() string { return filepath.Join(c.GitDir, "index") }

// Root is the folder whose files the index describes.
func (x *Index) Root() string { return x.checkout.Dir }

func (x *Index) git(ctx context.Context, call call) ([]byte, error) {
	call.env, call.config = append(call.env, "GIT_INDEX_FILE="+x.File), slices.Concat(x.config, call.config)
	return x.checkout.git(ctx, call)
}

func (x *Index) run(ctx context.Context, call call) error {
	_, err := x.git(ctx, call)
	return err
}

// Reset makes the index and every tracked file match tree, overwriting
// whatever is in the way.
func (x *Index) Reset(ctx context.Context, tree Hash) error {
	return x.run(ctx, call{args: []string{"read-tree", "-u", "--reset", tree.String()}})
}

// Switch is Reset for files known to match the index: it looks only at the
// paths where tree differs.
func (x *Index) Switch(ctx context.Context, tree Hash) error {
	return x.run(ctx, call{args: []string{"read-tree", "-u", "-m", tree.String()}})
}

// Update stores the files in add as they are, ignored or not, and drops the
// paths in remove.
func (x *Index) Update(ctx context.Context, add, remove []string) error {
	if len(remove) > 0 {
		if err := x.run(ctx, call{args: []string{"update-index", "--force-remove", "-z", "--stdin"}, stdin: joinZ(remove)}); err != nil {
			return err
		}
	}
	if len(add) == 0 {
		return nil
	}
	return x.run(ctx, call{args: []string{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"}, stdin: joinZ(add)})
}

// WriteTree stores the index as a tree. It does not ask for the blobs, which a
// partial clone would fetch.
func (x *Index) WriteTree(ctx context.Context) (Hash, error) {
	out, err := x.git(ctx, call{args: []string{"write-tree", "--missing-ok"}})
	return ParseHash(strings.TrimSpace(string(out))), err
}

// MatchesCheckout reports whether a regular file is, byte for byte and mode for mode,
// what checking out its entry gives.
func (x *Index) MatchesCheckout(ctx context.Context, entry IndexEntry, info fs.FileInfo) bool {
	executable := info.Mode()&0o100 != 0
	if !info.Mode().IsRegular() || !entry.IsFile() || executable != (entry.Mode == ModeExecutable) {
		return false
	}
	file, err := os.Open(filepath.Join(x.checkout.Dir, entry.Path))
	if err != nil {
		return false
	}
	defer file.Close()
	actual := plumbing.NewHasher(plumbing.BlobObject, info.Size())
	if _, err := file.WriteTo(actual); err != nil {
		return false
	}
	if actual.Sum() == entry.Hash {
		return true
	}
	expected := plumbing.NewHasher(plumbing.BlobObject, info.Size())
	err = x.run(ctx, call{args: []string{"cat-file", "--filters", "--path=" + entry.Path, entry.Hash.String()}, stdout: expected})
	return err == nil && expected.Sum() == actual.Sum()
}

// HasCommit reports whether the index's repository holds the commit.
func (x *Index) HasCommit(ctx context.Context, commit Hash) bool {
	err := x.run(ctx, call{args: []string{"cat-file", "-e", commit.String()}, env: []string{"GIT_NO_LAZY_FETCH=1"}})
	return err == nil
}

// Trackable is false for paths that git skips without failing, because some
// file system would take a part of them for .git.
func Trackable(path string) bool {
	path = strings.ToLower(path)
	if !strings.Contains(path, "git") {
		return true
	}
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ := strings.Cut(part, ":")
		if name = strings.TrimRight(name, ". "); name == ".git" || name == "git~1" {
			return false
		}
	}
	return true
}

// Read makes the index hold tree and touches no file. It fails if a file that
// differs in tree no longer matches its entry.
func (x *Index) Read(ctx context.Context, tree Hash) error {
	return x.run(ctx, call{args: []string{"read-tree", "-m", tree.String()}})
}

// CheckOut writes some of the index's files, and leaves the index as it is.
func (x *Index) CheckOut(ctx context.Context, paths []string) error {
	return x.run(ctx, call{args: []string{"checkout-index", "--force", "-z", "--stdin"}, stdin: joinZ(paths)})
}

// Export writes some of the index's files below dir, as checking them out would
// write them in the checkout: with its filters and line ends.
func (x *Index) Export(ctx context.Context, dir string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return x.run(ctx, call{args: []string{"checkout-index", "--prefix=" + dir + string(filepath.Separator), "-z", "--stdin"}, stdin: joinZ(paths)})
}

// Conversion is a digest of what decides how the blobs of a private index are
// written as files: its attributes, and those and the settings of repo.
func (x *Index) Conversion(repo *Repo) (string, error) {
	file, err := readIndexFile(x.File)
	if err != nil {
		return "", err
	}
	rules := []string{"serial"} // earlier releases checked encoded files out in parallel
	for _, e := range file.entries {
		if e.name == ".gitattributes" || strings.HasSuffix(e.name, "/.gitattributes") {
			rules = append(rules, e.name, e.entry().Hash.String())
		}
	}
	config, err := repo.config()
	if err != nil {
		return "", err
	}
	for _, key := range []string{"core.autocrlf", "core.eol", "core.symlinks", "core.attributesfile", "filter.lfs.smudge"} {
		rules = append(rules, config[key])
	}
	for _, filter := range filterCommands(config) { // as when git-crypt is locked or unlocked
		rules = append(rules, filter.key, filter.value)
	}
	rules = append(rules, readOptional(filepath.Join(repo.CommonDir, "info", "attributes")))
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(rules, "\x00")))), nil
}
