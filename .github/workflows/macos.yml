name: macOS
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: The Seatbelt sandbox
        run: go test ./agents/sandbox/...
        env:
          BATON_TEST_ALL_SANDBOXES: "1"
      - name: Everything else
        run: go test ./...
