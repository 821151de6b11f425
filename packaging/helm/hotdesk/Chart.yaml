apiVersion: v2
name: hotdesk
description: Virtual desktops for AI agents, on many nodes as one service
version: 0.1.0
appVersion: 0.1.0
# For sidecar containers, and appArmorProfile.
kubeVersion: ">=1.30.0-0"
