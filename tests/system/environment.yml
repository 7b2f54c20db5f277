# The servers that a deployment is tested against.
name: tussock-deploy-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - caddy=2.11.2
  - docker-buildx=0.34.1
  - seaweedfs=4.18
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  # This build is linked statically.
  - micromamba=2.9.0=0
  - openssl
