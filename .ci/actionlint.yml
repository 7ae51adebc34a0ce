# Labels of the runners that the example workflows ask for.
self-hosted-runner:
  labels: [gpu]
