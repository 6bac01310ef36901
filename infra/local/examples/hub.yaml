# One global DNS name for shop/web, split among the clusters that export it.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: networking.fleet.azure.com/v1beta1
kind: TrafficManagerProfile
metadata: { namespace: shop, name: web }
spec:
  resourceGroup: demo
  monitorConfig: { protocol: HTTP, port: 80, path: /healthz }
---
apiVersion: networking.fleet.azure.com/v1beta1
kind: TrafficManagerBackend
metadata: { namespace: shop, name: web }
spec:
  profile: { name: web }
  backend: { name: web }
  weight: 300
