# Generated from shared/api by `npm run crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustersetservices.fleetwire.dev
  labels:
    app.kubernetes.io/part-of: fleetwire
spec:
  group: fleetwire.dev
  scope: Cluster
  names:
    kind: ClusterSetService
    listKind: ClusterSetServiceList
    plural: clustersetservices
    singular: clustersetservice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          jsonPath: .status.type
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: All multicluster.x-k8s.io exports of one service, merged. Its name
            is <service>.<namespace>.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            status:
              type: object
              properties:
                type:
                  type: string
                  enum:
                    - ClusterSetIP
                    - Headless
                sessionAffinity:
                  type: string
                sessionAffinityConfig:
                  type: object
                  properties:
                    clientIP:
                      type: object
                      properties:
                        timeoutSeconds:
                          type: integer
                          format: int32
                internalTrafficPolicy:
                  type: string
                trafficDistribution:
                  type: string
                exportedLabels:
                  description: Labels for the ServiceImports.
                  type: object
                  additionalProperties:
                    type: string
                exportedAnnotations:
                  description: Annotations for the ServiceImports.
                  type: object
                  additionalProperties:
                    type: string
                ports:
                  description: The union of the exports' ports.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      protocol:
                        type: string
                      appProtocol:
                        type: string
                      port:
                        type: integer
                        format: int32
                    required:
                      - port
                  x-kubernetes-list-type: atomic
                clusters:
                  type: array
                  items:
                    type: object
                    properties:
                      cluster:
                        type: string
                      ports:
                        type: array
                        items:
                          type: string
                        x-kubernetes-list-type: atomic
                        description: The names of the ports that this cluster serves.
                    required:
                      - cluster
                      - ports
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - cluster
                ipFamilies:
                  maxItems: 2
                  type: array
                  items:
                    type: string
                  x-kubernetes-list-type: atomic
                offers:
                  description: Under a SharingPolicy, what the clusters export, if that differs.
                    Each importer merges those that reach it.
                  type: array
                  items:
                    type: object
                    properties:
                      clusters:
                        type: array
                        items:
                          type: string
                        x-kubernetes-list-type: atomic
                      ports:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            protocol:
                              type: string
                            appProtocol:
                              type: string
                            port:
                              type: integer
                              format: int32
                          required:
                            - port
                        x-kubernetes-list-type: atomic
                      families:
                        type: array
                        items:
                          type: string
                        x-kubernetes-list-type: atomic
                      settings:
                        type: object
                        properties:
                          type:
                            type: string
                            enum:
                              - ClusterSetIP
                              - Headless
                          sessionAffinity:
                            type: string
                          sessionAffinityConfig:
                            type: object
                            properties:
                              clientIP:
                                type: object
                                properties:
                                  timeoutSeconds:
                                    type: integer
                                    format: int32
                          internalTrafficPolicy:
                            type: string
                          trafficDistribution:
                            type: string
                          exportedLabels:
                            description: Labels for the ServiceImports.
                            type: object
                            additionalProperties:
                              type: string
                          exportedAnnotations:
                            description: Annotations for the ServiceImports.
                            type: object
                            additionalProperties:
                              type: string
                    required:
                      - clusters
                      - ports
                      - families
                      - settings
                  x-kubernetes-list-type: atomic
