# All that Fleetwire may do on the hub. Bind these roles to its two identities.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetwire-relay
rules:
  - apiGroups: [networking.fleet.azure.com]
    resources:
      - serviceimports
      - internalserviceexports
      - internalserviceimports
      - endpointsliceexports
      - endpointsliceimports
      - trafficmanagerprofiles
      - trafficmanagerbackends
    verbs: [list, watch]
  - apiGroups: [cluster.kubernetes-fleet.io]
    resources: [memberclusters]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwire-relay
  namespace: fleet-system
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [2bf2b407.hub.networking.fleet.azure.com]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetwire-functions
rules:
  - apiGroups: [networking.fleet.azure.com]
    resources: [serviceimports, endpointsliceimports]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [networking.fleet.azure.com]
    resources:
      - internalserviceexports
      - internalserviceimports
      - endpointsliceexports
      - trafficmanagerprofiles
      - trafficmanagerbackends
    verbs: [get, list, patch]
  - apiGroups: [networking.fleet.azure.com]
    resources:
      - serviceimports/status
      - internalserviceexports/status
      - internalserviceimports/status
      - endpointsliceexports/status
      - trafficmanagerprofiles/status
      - trafficmanagerbackends/status
    verbs: [patch]
  - apiGroups: [cluster.kubernetes-fleet.io]
    resources: [memberclusters]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  # To see whether the installed CRDs keep the status fields that Fleetwire adds.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - internalserviceimports.networking.fleet.azure.com
      - endpointsliceexports.networking.fleet.azure.com
    verbs: [get]
