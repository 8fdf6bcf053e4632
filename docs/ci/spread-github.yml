# Save as .github/workflows/spread.yml, and name where you get git-baton.
# This has passed actionlint and GitHub's schema. It has not been run.
name: Spread
on:
  workflow_dispatch:
    inputs:
      glob: {description: The files to change, required: true}
      task: {description: What to do to each, required: true}
      max-cost: {description: The dollars that the run may spend, default: "100"}
permissions:
  contents: write
env:
  ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
  MAX_COST: ${{ inputs.max-cost }}
  INSTALL: |
    git clone -q https://github.com/OWNER/git-baton "$RUNNER_TEMP/source"
    git -C "$RUNNER_TEMP/source" checkout -q COMMIT
    go build -C "$RUNNER_TEMP/source" -o "$RUNNER_TEMP/bin/git-baton" ./cmd/git-baton
    echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
    git config --global user.name "$GITHUB_ACTOR"
    git config --global user.email "$GITHUB_ACTOR@users.noreply.github.com"
jobs:
  offer:
    runs-on: ubuntu-latest
    outputs:
      run: ${{ steps.offer.outputs.run }}
      shards: ${{ steps.offer.outputs.shards }}
    steps:
      - uses: actions/checkout@v5
      - run: bash -ec "$INSTALL"
      # The inputs reach the script only as variables, so no text can become a command.
      - id: offer
        env:
          GLOB: ${{ inputs.glob }}
          TASK: ${{ inputs.task }}
        run: |
          git baton each "$GLOB" --spread 8 --max-cost "$MAX_COST" --yes --json -- "$TASK" >"$RUNNER_TEMP/run.json" || test $? = 3
          jq -r '"run=\(.id)", "shards=\(.shards | tojson)"' "$RUNNER_TEMP/run.json" >>"$GITHUB_OUTPUT"
  work:
    needs: offer
    name: Shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.offer.outputs.shards) }}
    steps:
      - uses: actions/checkout@v5
      - run: bash -ec "$INSTALL"
      - env:
          RUN: ${{ needs.offer.outputs.run }}
          SHARD: ${{ matrix.shard }}
        run: git baton work "$RUN" --shard "$SHARD" --yes
  merge:
    needs: [offer, work]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: bash -ec "$INSTALL"
      - env:
          RUN: ${{ needs.offer.outputs.run }}
        run: git baton resume "$RUN" --max-cost "$MAX_COST" --yes
