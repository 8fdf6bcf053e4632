# One pod for each shard. Name your image, repository and secret.
# This has passed the schema of Kubernetes 1.37. It has not been run.
apiVersion: batch/v1
kind: Job
metadata:
  name: git-baton-shards
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 3
  ttlSecondsAfterFinished: 86400
  podFailurePolicy:
    rules:
      # A pod that is evicted pushes what it has, and does not count as a failure.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # Exit 3 is a pause, as at the cost cap, which a retry does not end.
      - action: FailIndex
        onExitCodes:
          containerName: shard
          operator: In
          values: [3]
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      containers:
        - name: shard
          # It needs git, git-baton, your project's toolchain, and a way to push.
          image: REGISTRY/IMAGE
          envFrom:
            - secretRef:
                name: model-keys
          env:
            - name: RUN
              value: "${BATON_RUN}"
            - name: REPOSITORY
              value: https://git.example.com/team/project.git
          command: [/bin/sh, -ec]
          # Kubernetes counts from 0, and shards from 1. With exec, SIGTERM reaches the worker.
          args:
            - |
              git clone --quiet --filter=blob:none "$REPOSITORY" "$HOME/project"
              cd "$HOME/project"
              exec git-baton work "$RUN" --shard "$((JOB_COMPLETION_INDEX + 1))/8" --yes
