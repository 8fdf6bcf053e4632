package diff

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/agents/source"
)

// testAffix matches what the name of a test adds to that of the file which it tests.
var testAffix = source.Pattern(`^test_|[_.-](?:test|spec)$|Tests?$`)

// subject returns a file's name without its extension, and whether it serves another of that name, as a test or a header does.
func subject(name string) (stem string, serves bool) {
	ext := path.Ext(name)
	whole := strings.TrimSuffix(path.Base(name), ext)
	stem = testAffix().ReplaceAllString(whole, "")
	return stem, stem != whole || ext == ".h" || ext == ".hpp"
}

// related groups files by folder, and within that each with its tests and headers, wherever those lie.
func related(files []*gitdiff.File) (folders [][][]*gitdiff.File) {
	byStem, byPlace := map[string]*gitdiff.File{}, map[string]*gitdiff.File{}
	for _, file := range slices.Backward(files) {
		if stem, serves := subject(Name(file)); !serves {
			byStem[stem], byPlace[path.Dir(Name(file))+"/"+stem] = file, file
		}
	}
	var leads []*gitdiff.File
	followers := map[*gitdiff.File][]*gitdiff.File{}
	for _, file := range files {
		stem, serves := subject(Name(file))
		lead := cmp.Or(byPlace[path.Dir(Name(file))+"/"+stem], byStem[stem])
		if serves && lead != nil {
			followers[lead] = append(followers[lead], file)
		} else {
			leads = append(leads, file)
		}
	}
	places := map[string]int{}
	for _, lead := range leads {
		dir := path.Dir(Name(lead))
		if _, seen := places[dir]; !seen {
			places[dir], folders = len(folders), append(folders, nil)
		}
		folders[places[dir]] = append(folders[places[dir]], append([]*gitdiff.File{lead}, followers[lead]...))
	}
	return folders
}

// together joins texts into one if that has at most limit bytes, so that no part ends among them.
func together(texts []string, limit int) []string {
	if joined := strings.Join(texts, ""); len(joined) <= limit {
		return []string{joined}
	}
	return texts
}
