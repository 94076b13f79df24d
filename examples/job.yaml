# A Job that starts again when its pod is evicted, and is complete only once the whole script has run.
# The image is examples/job, with the recipe for a Job in docs/recipes.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: export
spec:
  backoffLimit: 2
  # An eviction is no fault of the job's, so it uses up none of those retries.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels: {app: export}
    spec:
      restartPolicy: Never
      containers:
        - name: job
          image: export:1
