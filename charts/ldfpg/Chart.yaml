apiVersion: v2
name: ldfpg
description: Workers and a dashboard for ldfpg, on your Temporal and bucket or on a trial pair
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
