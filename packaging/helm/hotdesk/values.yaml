# docs/guides/fleet.md explains these.

# Built from the Containerfile, as in registry.example.com/hotdesk:0.1.0.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# As in postgresql://hotdesk@db.example.com/hotdesk?sslmode=require, without the password.
database: ""
# As in https://s3.example.com/hotdesk.
store: ""
storeRegion: us-east-1
# A Secret with fleet.key, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, if needed, PGPASSWORD.
secret: hotdesk

# Where clients reach the routers, as in https://desk.example.com.
publicUrl: ""

router:
  replicas: 2
  # A Secret of type kubernetes.io/tls. Without one, routers speak plain HTTP.
  tlsSecret: ""
  # More options for `hotdesk router`, as in [--trusted-proxy, 10.0.0.0/8].
  args: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  service:
    type: ClusterIP
    port: 7480
    annotations: {}

ingress:
  # Empty makes no Ingress.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

worker:
  # One on each node at most. null leaves the number to an autoscaler.
  replicas: 2
  # Seconds for which a worker's machines run on without PostgreSQL.
  lease: 30
  # For all of a worker's desktops together. Keep it below what its containers request.
  memoryLimit: 12G
  # Seconds that a deleted pod has to move its desktops away.
  drainSeconds: 1800
  # More options for `hotdesk serve`, as in [--pool, "4"].
  args: []
  # For files that those options name. Only the service mounts them.
  volumes: []
  volumeMounts: []
  storage:
    # Local disks suit it best. Empty is the cluster's default class.
    className: ""
    size: 200Gi
  nodeSelector: {}
  tolerations: []
  # What guests share counts against the service, and what each has written against the machines.
  resources:
    service:
      requests: {cpu: 500m, memory: 4Gi}
    machines:
      requests: {cpu: "2", memory: 10Gi}

kvm:
  # devicePlugin asks for `resource`. privileged needs no plugin, but switches seccomp off.
  # none emulates the guests, which is slow and no security boundary.
  mode: devicePlugin
  resource: devices.kubevirt.io/kvm
  # The group that owns /dev/kvm on the nodes, unless everyone may open it.
  group: null

seccomp:
  # Each worker first copies seccomp.json into the kubelet's directory. With false, put it there
  # yourself, as seccomp/hotdesk/NAMESPACE-RELEASE.json.
  install: true
  kubeletDirectory: /var/lib/kubelet
