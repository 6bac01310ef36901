# The records with which member-1 and member-2 export shop/web, weighted 2:1, and member-3 imports it.
apiVersion: networking.fleet.azure.com/v1alpha1
kind: InternalServiceExport
metadata: { namespace: fleet-member-member-1, name: shop-web }
spec:
  serviceReference:
    clusterId: member-1
    kind: Service
    namespace: shop
    name: web
    namespacedName: shop/web
    uid: web-1
    resourceVersion: '1'
    generation: 0
  ports: [{ name: http, port: 80, targetPort: 8080 }]
  type: LoadBalancer
  weight: 2
  isDNSLabelConfigured: true
  publicIPResourceID: /subscriptions/SUBSCRIPTION_ID/resourceGroups/demo/providers/Microsoft.Network/publicIPAddresses/web-member-1
---
apiVersion: networking.fleet.azure.com/v1alpha1
kind: EndpointSliceExport
metadata: { namespace: fleet-member-member-1, name: member-1-shop-web }
spec:
  ownerServiceReference: { namespace: shop, name: web, namespacedName: shop/web }
  endpointSliceReference:
    clusterId: member-1
    kind: EndpointSlice
    namespace: shop
    name: web
    namespacedName: shop/web
    uid: slice-1
    resourceVersion: '1'
    generation: 1
  ports: [{ name: http, port: 8080, protocol: TCP }]
  endpoints: [{ addresses: [10.1.0.10] }, { addresses: [10.1.0.11] }]
---
apiVersion: networking.fleet.azure.com/v1alpha1
kind: InternalServiceExport
metadata: { namespace: fleet-member-member-2, name: shop-web }
spec:
  serviceReference:
    clusterId: member-2
    kind: Service
    namespace: shop
    name: web
    namespacedName: shop/web
    uid: web-2
    resourceVersion: '1'
    generation: 0
  ports: [{ name: http, port: 80, targetPort: 8080 }]
  type: LoadBalancer
  weight: 1
  isDNSLabelConfigured: true
  publicIPResourceID: /subscriptions/SUBSCRIPTION_ID/resourceGroups/demo/providers/Microsoft.Network/publicIPAddresses/web-member-2
---
apiVersion: networking.fleet.azure.com/v1alpha1
kind: EndpointSliceExport
metadata: { namespace: fleet-member-member-2, name: member-2-shop-web }
spec:
  ownerServiceReference: { namespace: shop, name: web, namespacedName: shop/web }
  endpointSliceReference:
    clusterId: member-2
    kind: EndpointSlice
    namespace: shop
    name: web
    namespacedName: shop/web
    uid: slice-2
    resourceVersion: '1'
    generation: 1
  ports: [{ name: http, port: 8080, protocol: TCP }]
  endpoints: [{ addresses: [10.2.0.10] }, { addresses: [10.2.0.11] }]
---
apiVersion: networking.fleet.azure.com/v1alpha1
kind: InternalServiceImport
metadata: { namespace: fleet-member-member-3, name: shop-web }
spec:
  serviceImportReference:
    clusterId: member-3
    kind: ServiceImport
    namespace: shop
    name: web
    namespacedName: shop/web
    uid: import-3
    resourceVersion: '1'
    generation: 1
