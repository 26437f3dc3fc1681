# What the tests change in every release.
service:
  type: NodePort # Reachable from outside a kind node.
# Small, so that several releases fit on one small node.
gateway:
  resources:
    requests: {cpu: 10m}
operator:
  resources:
    requests: {cpu: 10m}
