package dismissal

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gitbaton/chains/findings"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/gittest"
	"gitbaton/hooks/store"
)

// files is a tree's texts by path. In them "|" ends a line.
type files map[string]string

func newStore(t *testing.T) *Store {
	repo := gittest.New(t, map[string]string{"README": ""}).Open()
	return &Store{Repo: repo, Mask: func(text string) string { return text }, Warn: func(text string) { t.Error(text) }}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f files) tree(t *testing.T, s *Store) gitops.Hash {
	edits := gitops.Edits{}
	for name, text := range f {
		check(t, s.Repo.Put(edits, name, []byte(strings.ReplaceAll(text, "|", "\n"))))
	}
	tree, err := s.Repo.EditTree(gitops.EmptyTree(), edits)
	check(t, err)
	return tree
}

func at(path string, line int, quote string) Subject {
	return Subject{ID: "later", Finding: findings.Finding{Severity: "high", Path: path, Line: line, Quote: strings.ReplaceAll(quote, "|", "\n")}}
}

func TestADismissalFollowsItsCodeAndNoOther(t *testing.T) {
	const plain, twice = "a|b|X|c|d", "a|b|X|c|d|e|X|f"
	s := newStore(t)
	for name, test := range map[string]struct {
		before    string
		dismissed Subject
		after     files
		later     Subject
		want      bool
	}{
		"moved and indented":        {plain, at("f", 3, "X"), files{"f": "new||\tX \r|other"}, at("f", 3, "\tX"), true},
		"quoted more widely":        {plain, at("f", 3, ""), files{"f": plain}, at("f", 2, "b|X"), true},
		"the next line":             {plain, at("f", 3, "X"), files{"f": plain}, at("f", 4, "c"), false},
		"edited":                    {plain, at("f", 3, "X"), files{"f": "a|b|X2|c|d"}, at("f", 3, "X2"), false},
		"one of two lines edited":   {plain, at("f", 3, "X|c"), files{"f": "a|b|X|c2|d"}, at("f", 3, "X"), false},
		"renamed":                   {plain, at("f", 3, "X"), files{"g": plain}, at("g", 3, "X"), true},
		"the file was copied":       {plain, at("f", 3, "X"), files{"f": plain, "g": plain}, at("g", 3, "X"), false},
		"in an unrelated file":      {plain, at("f", 3, "X"), files{"g": "p|q|X|r|s"}, at("g", 3, "X"), false},
		"a copy at its old line":    {plain, at("f", 3, "X"), files{"f": "p|q|X|" + plain}, at("f", 3, "X"), false},
		"itself, below a copy":      {plain, at("f", 3, "X"), files{"f": "p|q|X|" + plain}, at("f", 6, "X"), true},
		"the copy that is left":     {twice, at("f", 3, "X"), files{"f": "a|b|c|d|e|X|f"}, at("f", 6, "X"), false},
		"a whole file, renamed":     {plain, at("f", 0, ""), files{"g": plain}, at("g", 0, ""), true},
		"a whole file, edited":      {plain, at("f", 0, ""), files{"f": twice}, at("f", 0, ""), false},
		"a line of a whole file":    {plain, at("f", 0, ""), files{"f": plain}, at("f", 3, "X"), false},
		"a secret, known by digest": {"a|token = 1|b", at("f", 2, ""), files{"f": "|a|  token = 1|b"}, at("f", 3, ""), true},
	} {
		test.dismissed.ID = "first"
		d := s.For(gitops.Hash{}, files{"f": test.before}.tree(t, s)).Draft(test.dismissed, nil, "It is fine")
		check(t, s.Save(&d))
		if _, got := s.For(gitops.Hash{}, test.after.tree(t, s)).Find(test.later); got != test.want {
			t.Errorf("%s: dismissed = %v", name, got)
		}
		check(t, s.Remove(d))
	}
}

func TestAChangeCannotRaiseTheBasesDismissalToCritical(t *testing.T) {
	s := newStore(t)
	const file, text = Dir + "/f.toml", "reason = 'Fine'|path = 'f'|code = 'X'|severity = "
	s.Policy = files{"f": "X", file: text + "'high'"}.tree(t, s)
	set, f := s.For(s.Policy, files{"f": "X", file: text + "'critical'"}.tree(t, s)), at("f", 1, "X")
	if _, honoured := set.Find(f); !honoured {
		t.Error("the base's own dismissal was not honoured")
	}
	f.Severity = "critical"
	if d, honoured := set.Find(f); honoured || d.File != file {
		t.Errorf("got %+v, honoured = %v", d, honoured)
	}
}

func TestADismissalOfRelease1IsRead(t *testing.T) {
	s := newStore(t)
	check(t, disk.WriteFile(filepath.Join(store.Dir(s.Repo), "dismissals", store.Digest("later")), []byte(`{"Reason":"fine","Severity":"high"}`), 0o666))
	if d, honoured := s.For(gitops.Hash{}, gitops.Hash{}).Find(at("f", 1, "X")); !honoured || d.Reason != "fine" {
		t.Errorf("got %+v, honoured = %v", d, honoured)
	}
}

func FuzzWhatIsReadIsWrittenBackTheSame(f *testing.F) {
	f.Add("reason = 'Fine'\npath = 'f'\nseverity = 'High'\ncode = '''\n\"\"\"\\ \n'''\nnear = ['', 'a']")
	f.Add("<<<<<<< ours\nreason = 1")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parse("file", text)
		if err != nil {
			return
		}
		name, written, err := d.encode()
		check(t, err)
		again, err := parse("file", written)
		if err != nil || !IsFile(name) || again.Code != d.Code || again.Reason != d.Reason || len(d.Near) > 0 && !reflect.DeepEqual(again.Near, d.Near) {
			t.Errorf("%+v came back from %s as %+v: %v", d, name, again, err)
		}
	})
}
