# `goreleaser release --snapshot --clean` builds the archives into dist/.
version: 2
project_name: git-baton

env:
  - CGO_ENABLED=0

before:
  hooks:
    # An archive is laid out as a prefix, so that it can be unpacked into ~/.local.
    - |
      sh -ec '
        go build -trimpath -o .share/git-baton ./cmd/git-baton
        cd .share
        mkdir -p doc/git-baton man/man1 bash-completion/completions zsh/site-functions fish/vendor_completions.d
        ./git-baton manual >man/man1/git-baton.1
        ./git-baton completion bash >bash-completion/completions/git-baton
        ./git-baton completion zsh >zsh/site-functions/_git-baton
        ./git-baton completion fish >fish/vendor_completions.d/git-baton.fish
        rm git-baton
        go run ../cmd/notices >doc/git-baton/NOTICES.txt
      '

builds:
  - main: ./cmd/git-baton
    binary: bin/git-baton
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - { src: ".share/**/*", dst: share }
      - { src: "*.md", dst: share/doc/git-baton }
      - { src: "docs/*", dst: share/doc/git-baton/docs }

checksum:
  name_template: checksums.txt

# The release notes are CHANGELOG.md.
changelog:
  disable: true
