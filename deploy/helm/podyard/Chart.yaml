apiVersion: v2
name: podyard
description: A live dashboard that puts Kubernetes pods where you drop them
type: application
version: 0.1.0
appVersion: 0.1.0
