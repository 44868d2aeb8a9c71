# Build the image with the repository's Dockerfile, and push it where the cluster can pull it.
image:
  repository: ldfpg
  tag: ""                # the chart's appVersion if empty
  cudaTag: ""            # of the Dockerfile's target "cuda", which has cuBLAS, for GPU pools; the tag and "-cuda" if empty
  pullPolicy: IfNotPresent
  pullSecrets: []        # names of secrets

temporal:
  address: ""            # host:port; required outside trial mode
  namespace: default
  apiKeySecret: ""       # an existing secret with the key TEMPORAL_API_KEY
  caSecret: ""           # one with ca.crt, if a private authority signed the server's certificate
  clientCertSecret: ""   # one with tls.crt and tls.key

store:
  url: ""                # s3://bucket/prefix; required outside trial mode
  endpoint: ""           # empty for Amazon's
  region: ""
  existingSecret: ""     # with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
  instanceRole: false    # or else let pods ask the cloud for credentials
  cacheGiB: 20

serviceAccountName: ""

# A worker saves its checkpoints within 10 s of SIGTERM. The rest is for large ones on slow links.
terminationGracePeriodSeconds: 60

# A worker computes on as many threads as its CPU limit allows. With no limit given, that is its request, or at least 1.
workers:
  cpu:
    replicas: 1
    device: cpu
    slots: 1
    queues: [cpu]
    allowExec: false     # if true, whoever can submit a run can run commands in the pod
    image: ""            # repository:tag, if not the one above
    resources:
      requests: {cpu: "2", memory: 4Gi}
    nodeSelector: {}
    tolerations: []
  gpu:
    replicas: 0
    device: cuda
    slots: 1
    queues: [gpu]
    allowExec: false
    image: ""            # repository:tag, if not the one with image.cudaTag; it needs cuBLAS
    resources:
      requests: {cpu: "2", memory: 8Gi}
      limits: {nvidia.com/gpu: 1}
    nodeSelector: {}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

dashboard:
  enabled: true
  existingSecret: ""     # with the key LDFPG_TOKEN; the chart makes one if empty
  temporalUI: false      # also serve Temporal's web UI, read-only and behind the same token
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# One Temporal development server and one SeaweedFS, with no replicas and no TLS: for trying the chart out.
trial:
  enabled: false
  temporalImage: temporalio/temporal:1.7.0
  s3Image: chrislusf/seaweedfs:4.18
  storage: 20Gi
  storageClass: ""
