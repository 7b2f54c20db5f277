apiVersion: v2
name: tussock
description: The browser IDE and the build and deploy service of the Tussock operating system
version: 0.1.0
appVersion: 0.1.0
# The runner's engine is a sidecar, and a server's pod sleeps before it stops.
kubeVersion: ">=1.30.0-0"
