import * as z from 'zod';
import { conditions } from './conditions.ts';
import { conditionColumn, customKind, SHORT_NAME } from './crd.ts';
import type { ObjectOf } from './object.ts';
import { ATOMIC_MAP, atomicList } from './schema.ts';

export const labelSelector = z
  .object({
    matchLabels: z.record(z.string(), z.string()).optional(),
    matchExpressions: atomicList(
      z.object({
        key: z.string(),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: atomicList(z.string()).optional(),
      }),
    ).optional(),
  })
  .meta(ATOMIC_MAP);
export type LabelSelector = z.output<typeof labelSelector>;

export const SharingPolicy = customKind({
  group: 'fleetwire.dev',
  kind: 'SharingPolicy',
  plural: 'sharingpolicies',
  description: 'Which clusters may export some services, and which may import those exports.',
  version: 'v1alpha1',
  clusterScoped: true,
  nameRule: SHORT_NAME,
  fields: {
    spec: z.object({
      namespaces: atomicList(z.string()).describe("The services' namespaces: names, or patterns with *."),
      services: atomicList(z.string()).optional().describe('Names, or patterns with *. When absent, all.'),
      exporters: labelSelector
        .optional()
        .describe('The Members that may export them. {} is all, and absent is none.'),
      importers: labelSelector
        .optional()
        .describe('The Members that may import those exports. {} is all, and absent is none.'),
      backendNamespaces: atomicList(z.string())
        .optional()
        .describe(
          "The hub namespaces whose TrafficManagerBackends may use those exports: names, or patterns with *. When absent, the service's own.",
        ),
      mode: z
        .enum(['Enforce', 'Audit'])
        .default('Enforce')
        .describe('Audit only reports what would be refused.'),
    }),
    status: z.object({ conditions }).optional(),
  },
  columns: [{ name: 'Mode', jsonPath: '.spec.mode' }, conditionColumn('Ready', 'Ready')],
});
export type SharingPolicy = ObjectOf<typeof SharingPolicy>;
