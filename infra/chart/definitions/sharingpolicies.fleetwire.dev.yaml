# Generated from shared/api by `npm run crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sharingpolicies.fleetwire.dev
  labels:
    app.kubernetes.io/part-of: fleetwire
spec:
  group: fleetwire.dev
  scope: Cluster
  names:
    kind: SharingPolicy
    listKind: SharingPolicyList
    plural: sharingpolicies
    singular: sharingpolicy
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Mode
          jsonPath: .spec.mode
          type: string
        - name: Ready
          jsonPath: .status.conditions[?(@.type=='Ready')].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Which clusters may export some services, and which may import those
            exports.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                namespaces:
                  type: array
                  items:
                    type: string
                  x-kubernetes-list-type: atomic
                  description: "The services' namespaces: names, or patterns with *."
                services:
                  description: Names, or patterns with *. When absent, all.
                  type: array
                  items:
                    type: string
                  x-kubernetes-list-type: atomic
                exporters:
                  description: The Members that may export them. {} is all, and absent is none.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                            x-kubernetes-list-type: atomic
                        required:
                          - key
                          - operator
                      x-kubernetes-list-type: atomic
                  x-kubernetes-map-type: atomic
                importers:
                  description: The Members that may import those exports. {} is all, and absent is
                    none.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                            x-kubernetes-list-type: atomic
                        required:
                          - key
                          - operator
                      x-kubernetes-list-type: atomic
                  x-kubernetes-map-type: atomic
                backendNamespaces:
                  description: "The hub namespaces whose TrafficManagerBackends may use those
                    exports: names, or patterns with *. When absent, the
                    service's own."
                  type: array
                  items:
                    type: string
                  x-kubernetes-list-type: atomic
                mode:
                  default: Enforce
                  description: Audit only reports what would be refused.
                  type: string
                  enum:
                    - Enforce
                    - Audit
              required:
                - namespaces
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                        description: The cause, for programs.
                      message:
                        type: string
                        maxLength: 32768
                        description: The cause and the fix, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                      observedGeneration:
                        description: The generation that was judged.
                        type: integer
                        minimum: 0
                        format: int64
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 63
              message: metadata.name must have at most 63 characters
