# Add to .gitlab-ci.yml. In the project's CI/CD variables, set a provider's key (masked),
# BATON_REPOSITORY to where you get git-baton, and BATON_REF to one of its tags.
baton-review:
  stage: test
  image: golang:1.26
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - git clone --quiet --depth 1 --branch "${BATON_REF:?}" -- "${BATON_REPOSITORY:?}" /tmp/git-baton
    - go install -C /tmp/git-baton ./cmd/git-baton
  # Names stay in quoted variables, so no text of a merge request can become a command.
  script:
    - git fetch --quiet origin "+refs/heads/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME}:refs/review/base"
    - rm -f gl-code-quality-report.json baton-review.md
    - >-
      git baton review --from=refs/review/base --branch="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      --policy-from=refs/review/base --output=gitlab=gl-code-quality-report.json --output=md=baton-review.md
  artifacts:
    when: always
    expose_as: Review
    paths:
      - baton-review.md
    reports:
      codequality: gl-code-quality-report.json
