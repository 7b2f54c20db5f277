# What the service's image has besides Tussock.
name: tussock-service
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18.6
  - caddy=2.11.2
