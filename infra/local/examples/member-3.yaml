# Imports shop/web from every cluster that exports it.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: networking.fleet.azure.com/v1alpha1
kind: MultiClusterService
metadata: { namespace: shop, name: web }
spec:
  serviceImport: { name: web }
