# An exported Service. With no pods here, its EndpointSlice is written by hand.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: web
  annotations: { service.beta.kubernetes.io/azure-dns-label-name: web-member-1 }
spec:
  type: LoadBalancer
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  namespace: shop
  name: web
  labels: { kubernetes.io/service-name: web }
addressType: IPv4
ports: [{ name: http, port: 8080 }]
endpoints: [{ addresses: [10.1.0.10] }, { addresses: [10.1.0.11] }]
---
apiVersion: networking.fleet.azure.com/v1beta1
kind: ServiceExport
metadata:
  namespace: shop
  name: web
  annotations: { networking.fleet.azure.com/weight: '2' }
---
# Through the standard API, every member imports this one. Each uses the nearest cluster that has a ready pod.
apiVersion: v1
kind: Service
metadata: { namespace: shop, name: cart }
spec:
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  namespace: shop
  name: cart
  labels: { kubernetes.io/service-name: cart }
addressType: IPv4
ports: [{ name: http, port: 8080 }]
endpoints: [{ addresses: [10.1.0.20] }]
---
apiVersion: multicluster.x-k8s.io/v1beta1
kind: ServiceExport
metadata:
  namespace: shop
  name: cart
  annotations:
    fleetwire.dev/prefer: cluster,topology.kubernetes.io/region
