version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, unconvert, unparam, bodyclose, copyloopvar, usestdlibvars]
  settings:
    depguard:
      rules:
        # Imports go one way: cmd → hooks → chains → {agents, worktree} → gitops.
        below-cmd:
          files: ["$all", "!${base-path}/cmd/**"]
          deny: [{pkg: gitbaton/cmd, desc: only cmd may import cmd}]
        below-hooks:
          files: ["${base-path}/chains/**", "${base-path}/agents/**", "${base-path}/worktree/**", "${base-path}/gitops/**"]
          deny: [{pkg: gitbaton/hooks, desc: only cmd may import hooks}]
        below-chains:
          files: ["${base-path}/agents/**", "${base-path}/worktree/**", "${base-path}/gitops/**"]
          deny: [{pkg: gitbaton/chains, desc: only cmd and hooks may import chains}]
        no-worktree:
          files: ["${base-path}/agents/**", "${base-path}/gitops/**"]
          deny: [{pkg: gitbaton/worktree, desc: agents know nothing of worktrees and branches}]
        no-agents:
          files: ["${base-path}/worktree/**", "${base-path}/gitops/**"]
          deny: [{pkg: gitbaton/agents, desc: worktrees know nothing of models}]
        # Within chains: engine → step → plan → trail.
        below-engine:
          files: ["${base-path}/chains/**", "!${base-path}/chains/engine/**", "!$test"]
          deny:
            - {pkg: gitbaton/chains/engine, desc: only hooks and cmd run chains}
        below-step:
          files: ["${base-path}/chains/**", "!${base-path}/chains/engine/**", "!${base-path}/chains/step/**", "!$test"]
          deny:
            - {pkg: gitbaton/chains/step, desc: only the engine performs steps}
        reading-runs-nothing:
          files: ["${base-path}/chains/{trail,audit,findings,merge,land,share,prune,commitmsg,verdict}/**", "!$test"]
          deny:
            - {pkg: gitbaton/chains/plan, desc: a record is read without its definitions}
            - {pkg: gitbaton/agents/runtime, desc: a record is read without a model}
            - {pkg: gitbaton/worktree, desc: a record is read from git objects}
        only-the-record:
          files: ["${base-path}/chains/trail/**", "!$test"]
          deny:
            - {pkg: gitbaton/chains/audit, desc: the record knows nothing of its readers}
            - {pkg: gitbaton/chains/findings, desc: the record knows nothing of its readers}
            - {pkg: gitbaton/chains/land, desc: the record knows nothing of its readers}
            - {pkg: gitbaton/chains/share, desc: the record knows nothing of its readers}
        engine-only-runs:
          files: ["${base-path}/chains/{engine,step,plan}/**", "!$test"]
          deny:
            - {pkg: gitbaton/chains/findings, desc: the engine knows nothing of reviews}
            - {pkg: gitbaton/chains/land, desc: landing is for cmd/app}
        one-service:
          files: ["${base-path}/cmd/app/**", "!$test"]
          deny:
            - {pkg: gitbaton/cmd/ui, desc: app returns data to every interface}
            - {pkg: gitbaton/cmd/subagent, desc: app returns data to every interface}
            - {pkg: gitbaton/cmd/mcp, desc: app returns data to every interface}
        installer:
          files: ["${base-path}/hooks/*.go"]
          deny: [{pkg: gitbaton/hooks/review$, desc: hooks only installs}]
        runtime-interface:
          files: ["${base-path}/agents/runtime/*.go", "!$test"]
          deny: [{pkg: gitbaton/agents/runtime/, desc: the interface knows no runtime}]
        one-door:
          files: ["$all", "!${base-path}/gitops/**"]
          deny: [{pkg: github.com/go-git, desc: gitops is the only door to git}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
