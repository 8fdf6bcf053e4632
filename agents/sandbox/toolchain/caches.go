package toolchain

import (
	"cmp"
	"path/filepath"
	"strings"
)

// findCaches lists the caches that exist, and those of the installed programs
// that a later step would miss most.
func (s *Set) findCaches() {
	home, xdg := s.home, s.at("XDG_CACHE_HOME", s.home, ".cache")
	shared := s.native("Caches", xdg)
	add := func(program string, cache Cache) {
		if exists(cache.Path) || program != "" && s.program(program) != "" {
			s.Caches = append(s.Caches, cache)
		}
	}
	goPath := append(filepath.SplitList(s.lookups.Get("GOPATH")), filepath.Join(home, "go"))[0]
	modules := s.at("GOMODCACHE", goPath, "pkg/mod")
	add("go", Cache{Path: s.at("GOCACHE", shared, "go-build"), Variables: []string{"GOCACHE"}})
	add("go", Cache{Path: modules, Variables: []string{"GOMODCACHE"}, HoldsSource: true})
	if downloads := filepath.Join(modules, "cache/download"); exists(downloads) {
		s.GoDownloads = downloads
	}

	npm := cmp.Or(s.at("npm_config_cache"), s.at("NPM_CONFIG_CACHE"), s.setting("cache"), filepath.Join(home, ".npm"))
	add("npm", Cache{Path: npm, Variables: []string{"npm_config_cache"}})
	// Left to choose, pnpm takes a store that it can link from, which no sandbox's is.
	store := cmp.Or(s.at("pnpm_config_store_dir"), s.at("npm_config_store_dir"), s.setting("store-dir"), filepath.Join(s.pnpmHome(), "store"))
	add("pnpm", Cache{Path: store, Variables: []string{"pnpm_config_store_dir", "npm_config_store_dir"}})
	add("", Cache{Path: s.at("COREPACK_HOME", xdg, "node/corepack"), Variables: []string{"COREPACK_HOME"}, SeedFor: "package.json"})
	add("", Cache{Path: s.at("YARN_CACHE_FOLDER", shared, "yarn")})

	add("", Cache{Path: s.at("PIP_CACHE_DIR", shared, "pip"), Variables: []string{"PIP_CACHE_DIR"}})
	add("uv", Cache{Path: s.at("UV_CACHE_DIR", xdg, "uv"), Variables: []string{"UV_CACHE_DIR"}})

	cargo, gradle := s.cargoHome(), s.gradleHome()
	s.Homes["CARGO_HOME"], s.Homes["GRADLE_USER_HOME"] = cargo, gradle
	add("cargo", Cache{Path: filepath.Join(cargo, "registry"), SeedFor: "Cargo.toml", HoldsSource: true})
	add("", Cache{Path: filepath.Join(cargo, "git"), SeedFor: "Cargo.toml"})
	add("mvn", Cache{Path: cmp.Or(s.setting("localRepository"), filepath.Join(home, ".m2/repository")), SeedFor: "pom.xml"})
	add("", Cache{Path: filepath.Join(home, ".m2/wrapper"), SeedFor: "mvnw"})
	add("gradle", Cache{Path: filepath.Join(gradle, "caches")})
	add("", Cache{Path: filepath.Join(gradle, "wrapper"), SeedFor: "gradlew"})

	for name := range strings.FieldsSeq(".yarn/berry/cache .bun/install/cache .nuget/packages .ivy2/cache") {
		add("", Cache{Path: filepath.Join(home, name)})
	}
	for name := range strings.FieldsSeq("pnpm node-gyp golangci-lint ccache deno pypoetry/artifacts") {
		add("", Cache{Path: filepath.Join(shared, name)})
	}
	// Browsers for tests are only ever read.
	s.Read = append(s.Read, filepath.Join(shared, "ms-playwright"), filepath.Join(shared, "Cypress"), filepath.Join(xdg, "puppeteer"))

	// Clones name their remotes, and logs their requests, tokens and all.
	for _, path := range []string{filepath.Join(modules, "cache/vcs"), filepath.Join(npm, "_logs")} {
		if exists(path) {
			s.Private = append(s.Private, path)
		}
	}
}
