package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
)

// packageFolders are where package managers install for a whole machine, below a prefix.
const packageFolders = "lib*/python*/*-packages lib/node_modules share/nodejs share/gocode share/cargo share/java share/maven-repo " +
	"lib/ruby/gems lib/ruby/vendor_ruby share/rubygems-integration share/php"

// Seal leaves the compilers and interpreters, and hides all that they have
// downloaded, built or installed. Any of that may be a version of the project.
func (s *Set) Seal() {
	for _, cache := range s.Caches {
		if exists(cache.Path) {
			s.Private = append(s.Private, cache.Path)
		}
	}
	var installed []string
	for _, prefix := range slices.Concat(s.Read, []string{"/usr", "/usr/local", "/opt/*"}) {
		for folder := range strings.FieldsSeq(packageFolders) {
			// Some of Read are a prefix's lib alone.
			for _, above := range []string{prefix, filepath.Dir(prefix)} {
				found, _ := filepath.Glob(filepath.Join(above, folder)) // a prefix that is no pattern matches nothing
				installed = append(installed, found...)
			}
		}
	}
	slices.Sort(installed)
	s.Private = append(s.Private, slices.Compact(installed)...)
	s.Read = slices.DeleteFunc(s.Read, func(path string) bool { return disk.Within(path, s.Private...) })
	s.Caches, s.Registries, s.GoDownloads = nil, nil, ""
}
