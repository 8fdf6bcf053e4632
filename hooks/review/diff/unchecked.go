package diff

import (
	"cmp"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/gitops/ignore"
)

const (
	// mostUnchecked bounds the bytes of the unchecked files that are shown whole.
	mostUnchecked = 32 << 10
	// mostExcerpts bounds what is shown of the other generated files.
	mostExcerpts = 16 << 10
)

// Why code is left unread.
const (
	uncheckedGenerated = "generated, unchecked"
	uncheckedVendored  = "vendored, unchecked"
)

// How code that nothing confirms can be checked, which spares reading it.
const (
	generatedAdvice = "to have generated files checked, set `generate` in the hook's settings to their command"
	vendoredAdvice  = "vendored Go, Cargo and npm packages are checked once they are downloaded, as by `go mod download`"
)

// IsUnchecked reports whether it is code that a summary stands for, and that nothing confirms.
func (u Unread) IsUnchecked() bool { return u.Why == uncheckedGenerated || u.Why == uncheckedVendored }

// advise tells the user how files could be checked, if they are too many to read cheaply.
func (c *Change) advise(advice string, files []*gitdiff.File) {
	size := 0
	for _, file := range files {
		size += diffSize(file)
	}
	if size > mostUnchecked {
		c.Advice = append(c.Advice, advice)
	}
}

// uncheckedFile is one that the base says is generated or vendored, and whose new text nothing confirms.
type uncheckedFile struct {
	*gitdiff.File
	// dir and bump are the folder and the versions of its package, if it is vendored.
	dir, bump string
}

// sumUpUnchecked shows as many of the unchecked files as is cheap, and lists the rest as unread.
func (s *summariser) sumUpUnchecked() error {
	if len(s.unchecked) == 0 || s.reader.Thorough {
		return nil
	}
	risky, err := ignore.Compile(s.reader.Risky)
	if err != nil {
		return err
	}
	sizes := map[*gitdiff.File]int{}
	for _, file := range s.unchecked {
		sizes[file.File] = diffSize(file.File)
	}
	slices.SortStableFunc(s.unchecked, func(a, b uncheckedFile) int { return cmp.Compare(sizes[a.File], sizes[b.File]) })
	var generated []*gitdiff.File
	c, spare, byDir := s.change, mostUnchecked, map[string]*summary{}
	for _, file := range s.unchecked {
		switch {
		case risky.Match(Name(file.File), false):
		case sizes[file.File] <= spare:
			spare -= sizes[file.File]
		case file.dir == "":
			generated = append(generated, file.File)
		default:
			if byDir[file.dir] == nil {
				byDir[file.dir] = c.add(file.dir, uncheckedVendored, file.bump+"\n")
			}
			c.include(byDir[file.dir], file.File)
			c.Unchecked = append(c.Unchecked, Unread{Name(file.File), uncheckedVendored})
		}
	}
	if len(generated) > 0 {
		s.excerpt(generated)
	}
	return nil
}

// excerpt summarises generated files, each with the lines that look least like its generator's.
func (s *summariser) excerpt(files []*gitdiff.File) {
	c, usual := s.change, newHabits()
	for _, file := range files {
		usual.learn(s.oldTexts[file.OldName])
	}
	for _, input := range s.inputs {
		usual.learnWords(c.newTexts[input.NewName])
	}
	spare := mostExcerpts
	for i, file := range files {
		sum := c.add(Name(file), uncheckedGenerated, "", file)
		sum.excerpt = rowsOf(file, c.newTexts[file.NewName])
		spare -= usual.showOdd(sum.excerpt, spare/(len(files)-i))
		c.Unchecked = append(c.Unchecked, sum.Unread)
	}
}
