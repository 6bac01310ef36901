import * as z from 'zod';
import { conditions } from './conditions.ts';
import { conditionColumn, customKind, SHORT_NAME } from './crd.ts';
import type { ObjectOf } from './object.ts';
import { type CelRule, immutable, int64, keyedList, rules } from './schema.ts';

/** The longest probe timeout that Azure allows for each interval, which is also its default. */
export const LONGEST_TIMEOUT = { 30: 10, 10: 9 } as const;

const timeoutRules = ([30, 10] as const).map((interval): CelRule => ({
  rule: `self.intervalInSeconds != ${interval} || !has(self.timeoutInSeconds) || (self.timeoutInSeconds >= 5 && self.timeoutInSeconds <= ${LONGEST_TIMEOUT[interval]})`,
  message: `timeoutInSeconds must be between 5 and ${LONGEST_TIMEOUT[interval]} when intervalInSeconds is ${interval}`,
}));

export const monitorConfig = z
  .object({
    protocol: z.enum(['HTTP', 'HTTPS', 'TCP']).default('HTTP'),
    port: int64().default(80),
    path: z.string().default('/').describe('Not used with TCP.'),
    intervalInSeconds: z.literal([10, 30]).meta({ type: 'integer', format: 'int64' }).default(30),
    timeoutInSeconds: int64()
      .min(5)
      .max(10)
      .optional()
      .describe('When absent: 10, or 9 with an interval of 10.'),
    toleratedNumberOfFailures: int64().min(0).max(9).default(3),
    customHeaders: keyedList('name', z.object({ name: z.string().min(1), value: z.string().min(1) }))
      .max(8)
      .optional(),
  })
  .describe('How Azure probes the endpoints.');

const profileSpec = z.object({
  resourceGroup: z
    .string()
    .min(1)
    .max(90)
    .meta({ ...rules(immutable('resourceGroup')), description: 'Where the Azure profile is made.' }),
  monitorConfig: monitorConfig.optional(),
});

const profileStatus = z
  .object({
    dnsName: z.string().optional().describe('The name that clients resolve.'),
    resourceID: z.string().optional().describe("The Azure profile's id."),
    conditions,
  })
  .optional();

export const TrafficManagerProfile = customKind({
  kind: 'TrafficManagerProfile',
  description: 'A global DNS name, served by an Azure Traffic Manager profile with weighted routing.',
  shortName: 'tmp',
  version: 'v1beta1',
  fields: {
    spec: profileSpec.extend({ monitorConfig: monitorConfig.meta(rules(...timeoutRules)).optional() }),
    status: profileStatus,
  },
  olderVersions: { v1alpha1: { spec: profileSpec, status: profileStatus } },
  nameRule: SHORT_NAME,
  columns: [
    { name: 'DNS-Name', jsonPath: '.status.dnsName' },
    conditionColumn('Is-Programmed', 'Programmed'),
  ],
});
export type TrafficManagerProfile = ObjectOf<typeof TrafficManagerProfile>;

const endpointStatus = z.object({
  name: z.string(),
  resourceID: z.string().optional(),
  target: z.string().optional().describe("The DNS name of the cluster's public IP."),
  weight: int64().optional().describe('The weight in Azure.'),
  from: z
    .object({ cluster: z.string(), weight: int64().optional() })
    .optional()
    .describe('The exporting cluster, and the weight of its export.'),
});
export type EndpointStatus = z.output<typeof endpointStatus>;

const backendFields = {
  spec: z.object({
    profile: z.object({ name: z.string() }).meta({
      ...rules(immutable('spec.profile')),
      description: 'A TrafficManagerProfile in this namespace.',
    }),
    backend: z
      .object({ name: z.string() })
      .meta({ ...rules(immutable('spec.backend')), description: 'A ServiceImport in this namespace.' }),
    weight: int64()
      .min(0)
      .max(1000)
      .default(1)
      .describe('Split among the exporting clusters by their own weights. 0 removes the endpoints.'),
  }),
  status: z.object({ endpoints: z.array(endpointStatus).optional(), conditions }).optional(),
};

export const TrafficManagerBackend = customKind({
  kind: 'TrafficManagerBackend',
  description: "Puts an exported service's load balancers behind a TrafficManagerProfile.",
  shortName: 'tmb',
  version: 'v1beta1',
  fields: backendFields,
  olderVersions: { v1alpha1: backendFields },
  nameRule: SHORT_NAME,
  columns: [
    { name: 'Profile', jsonPath: '.spec.profile.name' },
    { name: 'Backend', jsonPath: '.spec.backend.name' },
    conditionColumn('Is-Accepted', 'Accepted'),
  ],
});
export type TrafficManagerBackend = ObjectOf<typeof TrafficManagerBackend>;
