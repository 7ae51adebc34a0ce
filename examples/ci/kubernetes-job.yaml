# Runs `cudakit smoke` once on each GPU node. Needs Kubernetes 1.29 and NVIDIA's device plugin.
# Replace the image, and set the numbers marked "nodes" and "GPUs". Each pod's log is its record:
#
#   for pod in $(kubectl get pods -l app=cudakit-smoke -o name); do
#     kubectl logs "$pod" > "node-${pod#pod/}.json"
#   done
#   cudakit report node-*.json
apiVersion: batch/v1
kind: Job
metadata:
  name: cudakit-smoke
spec:
  completions: 4 # nodes
  parallelism: 4 # nodes
  completionMode: Indexed
  # A bad node is not retried elsewhere, and does not stop the others.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 900
  template:
    metadata:
      labels:
        app: cudakit-smoke
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      affinity:
        # This counts only pods that have not ended. If a node is busy, its pod may wait and then take
        # a node that is done: the report then numbers that host, as in "node-a (2)".
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: cudakit-smoke
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: smoke
          image: YOUR_IMAGE_WITH_CUDAKIT
          # A log mixes both streams, so the error goes to `kubectl describe pod` instead.
          command:
            - sh
            - -c
            - exec cudakit smoke --expect-gpus "$GPUS" --host "$NODE" --format json 2> /dev/termination-log
          env:
            - name: GPUS
              value: "8" # GPUs
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute,utility # utility brings NVML
          resources:
            limits:
              nvidia.com/gpu: 8 # GPUs
