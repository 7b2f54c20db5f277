# The name in the browser.
host: ""

# The images that deploy/Dockerfile makes: this one, and the same with `-runner` behind it.
image:
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullSecrets: []

# A Secret of yours, whose keys become the server's variables. It has DATABASE_URL, TUSSOCK_SECRET_KEY,
# TUSSOCK_RUNNER_TOKEN and TUSSOCK_ADMIN_PASSWORD, and any AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
# Runners get only the token.
secret: tussock

s3:
  # Such as s3://bucket/tussock.
  url: ""
  # The bucket's own. Without it, that is AWS_REGION from the secret, or us-east-1.
  region: ""
  # Only for a store other than Amazon's.
  endpoint: ""

# Any other variables of docs/configuration.md, for the server.
settings:
  TUSSOCK_SIGN_UP: closed
  TUSSOCK_PROXIES: "1"

server:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 1Gi }
    limits: { memory: 3Gi }
  # Such as the one that gives it a role in the cloud.
  serviceAccountAnnotations: {}

runner:
  # Runners control a privileged engine, so they have nodes of their own, one each.
  nodeSelector:
    tussock/runner: "true"
  tolerations:
    - { key: tussock/runner, operator: Exists, effect: NoSchedule }
  # For a node of 8 cores and 32 GiB.
  builds: 8
  boards: 128
  analyzers: 8
  resources:
    requests: { cpu: 250m, memory: 1Gi }
  engine:
    image: docker:28.3.3-dind
    # Builds, boards and analyzers count here.
    resources:
      requests: { cpu: "6", memory: 24Gi }
  # The folder of each node that keeps the compiled toolchain and the engine's images.
  cache: /var/lib/tussock
  replicas: 2
  autoscaling:
    # It needs the external metrics tussock_build_demand and tussock_virtual_boards: see docs/kubernetes.md.
    enabled: false
    maxReplicas: 10

ingress:
  enabled: true
  className: ""
  # A Secret with the certificate for `host`. Browsers offer WebUSB only over TLS.
  tlsSecret: tussock-tls
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 64m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "300"

networkPolicy:
  enabled: true
  ingressNamespace: ingress-nginx
  metricsNamespace: monitoring
  dnsNamespace: kube-system
  # Where servers may connect besides DNS, as rules of a NetworkPolicy. They need Postgres, S3, and any provider of
  # sign-ins and webhooks. Empty allows all.
  serverEgress: []
