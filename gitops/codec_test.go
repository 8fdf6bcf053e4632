package gitops

import (
	"maps"
	"strings"
	"testing"
)

func TestOldModesAreReadAsGitReadsThem(t *testing.T) {
	for octal, want := range map[string]Mode{"100664": ModeFile, "100775": ModeExecutable, "040000": ModeDir, "120000": ModeSymlink, "160000": ModeSubmodule} {
		entries, err := decodeTree(octal + " a name\x00" + strings.Repeat("\x00 ", 10))
		if err != nil || entries["a name"].Mode != want {
			t.Errorf("%s: %v, %v", octal, entries, err)
		}
	}
}

func TestASignatureAddsNoParent(t *testing.T) {
	a, b := strings.Repeat("a", 40), strings.Repeat("b", 40)
	text := "tree " + a + "\nparent " + b + "\nauthor Nobody <>\ngpgsig x\n \n parent " + a + "\n\nSubject\n\nparent " + a
	c, err := decodeHeaded([]byte(text)).commit(Hash{})
	if err != nil || len(c.Parents) != 1 || c.Author != (Person{Name: "Nobody"}) || !c.When.IsZero() || c.Subject() != "Subject" {
		t.Errorf("%+v, %v", c, err)
	}
}

func FuzzDecodeObject(f *testing.F) {
	f.Add("100644 a\x00" + strings.Repeat("x", 20) + "40000 b\x00" + strings.Repeat("y", 20))
	f.Add("tree " + strings.Repeat("a", 40) + "\nauthor A <a@b> 1 -0130\n\nSubject\n")
	f.Fuzz(func(t *testing.T, content string) {
		if c, err := decodeHeaded([]byte(content)).commit(Hash{}); err == nil && !strings.HasSuffix(content, c.Message) {
			t.Errorf("the message is %q", c.Message)
		}
		entries, err := decodeTree(content)
		if err != nil {
			return
		}
		if again, err := decodeTree(string(encodeTree(entries))); err != nil || !maps.Equal(again, entries) {
			t.Errorf("%v became %v, %v", entries, again, err)
		}
	})
}
