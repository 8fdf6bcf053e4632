name: git-baton review
description: Has agents review a pull request, under the policy of its base branch.
branding:
  icon: check-circle
  color: green

inputs:
  base:
    description: The revision that the change is compared with, and that the policy is taken from.
    default: ""
  head:
    description: The commit to review. By default the pull request's newest.
    default: ""
  model:
    description: The reviewers' model. By default the one in the base's settings.
    default: ""
  max-cost:
    description: The dollars that the review may spend.
    default: ""

outputs:
  verdict:
    description: passed, blocked, nothing or none.
    value: ${{ steps.review.outputs.verdict }}
  sarif:
    description: The path of the findings as SARIF, for code scanning.
    value: ${{ steps.review.outputs.sarif }}
  markdown:
    description: The path of the review as Markdown, for a comment.
    value: ${{ steps.review.outputs.markdown }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build git-baton
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/git-baton/git-baton" ./cmd/git-baton
    # Values reach the script only as variables, so no text of a pull request can become a command.
    - name: Review
      id: review
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        TIP: ${{ inputs.head || github.event.pull_request.head.sha }}
        MODEL: ${{ inputs.model }}
        MAX_COST: ${{ inputs.max-cost }}
      run: |
        out=$RUNNER_TEMP/git-baton
        base=${BASE:-refs/remotes/origin/${GITHUB_BASE_REF:?outside a pull request, give the input base}}
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          echo "::error::The review needs the history; give actions/checkout 'fetch-depth: 0'."
          exit 2
        fi
        rm -f "$out/review.md" "$out/review.sarif" "$out/review.json"
        status=0
        "$out/git-baton" review --from="$base" --branch="${TIP:-HEAD}" --policy-from="$base" \
          ${MODEL:+"--model=$MODEL"} ${MAX_COST:+"--max-cost=$MAX_COST"} --format=github \
          --output="md=$out/review.md" --output="sarif=$out/review.sarif" --output="json=$out/review.json" || status=$?
        if [ -f "$out/review.json" ]; then
          cat "$out/review.md" >>"$GITHUB_STEP_SUMMARY"
          {
            sed -n 's/^  "verdict": "\([a-z]*\)",$/verdict=\1/p' "$out/review.json"
            echo "sarif=$out/review.sarif"
            echo "markdown=$out/review.md"
          } >>"$GITHUB_OUTPUT"
        else
          echo verdict=none >>"$GITHUB_OUTPUT"
        fi
        exit "$status"
