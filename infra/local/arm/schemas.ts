// The Traffic Manager request bodies of API version 2022-04-01, with the defaults that Azure fills in.
import { z } from 'zod';
import { sameText, tagsSchema } from './resources.ts';

export const PROFILE_TYPE = 'Microsoft.Network/trafficManagerProfiles';
export const ENDPOINT_KINDS = ['azureEndpoints', 'externalEndpoints'] as const;
export const DNS_ZONE = 'trafficmanager.net';

export type EndpointKind = (typeof ENDPOINT_KINDS)[number];

export function isDnsName(name: string): boolean {
  const labels = name.split('.');
  return name.length <= 253 && labels.every((label) => /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/i.test(label));
}

export function isRelativeName(name: string): boolean {
  return isDnsName(`${name}.${DNS_ZONE}`);
}

const enabledOrDisabled = z.enum(['Enabled', 'Disabled']);
const customHeaders = z.array(z.object({ name: z.string().min(1), value: z.string() })).max(8);
const statusCode = z.int().min(100).max(999);

const monitorConfig = z
  .object({
    protocol: z.enum(['HTTP', 'HTTPS', 'TCP']),
    port: z.int().min(1).max(65535),
    path: z.string().optional(),
    intervalInSeconds: z.literal([10, 30]).default(30),
    timeoutInSeconds: z.int().min(5).max(10).optional(),
    toleratedNumberOfFailures: z.int().min(0).max(9).default(3),
    customHeaders: customHeaders.optional(),
    expectedStatusCodeRanges: z
      .array(
        z
          .object({ min: statusCode, max: statusCode })
          .refine(({ min, max }) => min <= max, 'min must not exceed max'),
      )
      .max(8)
      .optional(),
  })
  .transform((monitor) => ({
    ...monitor,
    timeoutInSeconds: monitor.timeoutInSeconds ?? (monitor.intervalInSeconds === 10 ? 9 : 10),
  }))
  .refine(({ protocol, path }) => protocol !== 'TCP' || !path, 'TCP monitoring cannot have a path')
  .refine(({ protocol, path }) => protocol === 'TCP' || !!path, 'HTTP and HTTPS monitoring need a path')
  .refine(
    ({ timeoutInSeconds, intervalInSeconds }) => timeoutInSeconds < intervalInSeconds,
    'timeoutInSeconds must be less than intervalInSeconds',
  );

const endpointProperties = z.object({
  targetResourceId: z.string().optional(),
  target: z.string().optional(),
  endpointStatus: enabledOrDisabled.default('Enabled'),
  weight: z.int().min(1).max(1000).default(1),
  priority: z.int().min(1).max(1000).optional(),
  endpointLocation: z.string().optional(),
  geoMapping: z
    .array(z.string().regex(/^(WORLD|GEO-[A-Z]{2}|[A-Z]{2}(-\w{1,3})?)$/i, 'must be a region code'))
    .optional(),
  subnets: z
    .array(z.object({ first: z.string(), last: z.string().optional(), scope: z.int().min(0).optional() }))
    .optional(),
  customHeaders: customHeaders.optional(),
  alwaysServe: enabledOrDisabled.default('Disabled'),
});

export const endpointSchema = z
  .object({
    name: z
      .string()
      .regex(/^[^<>*%$:\\?+/]{1,260}$/, 'must have 1 to 260 characters and none of < > * % $ : \\ ? + /'),
    type: z
      .string()
      .transform((type) => ENDPOINT_KINDS.find((kind) => sameText(type, `${PROFILE_TYPE}/${kind}`)))
      .pipe(z.enum(ENDPOINT_KINDS, `must be ${PROFILE_TYPE}/ followed by ${ENDPOINT_KINDS.join(' or ')}`)),
    properties: endpointProperties,
  })
  .transform(({ name, type, properties }) => ({ name, kind: type, properties }));

export const profileSchema = z.object({
  location: z.string().regex(/^global$/i, "must be 'global'"),
  tags: tagsSchema.default({}),
  properties: z
    .object({
      profileStatus: enabledOrDisabled.default('Enabled'),
      // Azure's list, kept apart from the product's so that a mistake in that one is refused.
      trafficRoutingMethod: z.enum([
        'Weighted',
        'Priority',
        'Performance',
        'Geographic',
        'Subnet',
        'MultiValue',
      ]),
      dnsConfig: z.object({
        relativeName: z
          .string()
          .refine(isRelativeName, 'must be an RFC 1123 name with labels of 1 to 63 characters'),
        ttl: z.int32().nonnegative(),
      }),
      monitorConfig,
      trafficViewEnrollmentStatus: enabledOrDisabled.default('Disabled'),
      allowedEndpointRecordTypes: z
        .array(z.enum(['DomainName', 'IPv4Address', 'IPv6Address', 'Any']))
        .optional(),
      maxReturn: z.int().min(0).max(10).optional(),
      endpoints: z.array(endpointSchema).default([]),
    })
    .refine(
      ({ trafficRoutingMethod, maxReturn }) => trafficRoutingMethod !== 'MultiValue' || !!maxReturn,
      'MultiValue routing needs a maxReturn',
    ),
});

/** The outline of a body that is completed from the path or the stored resource before its full check. */
export const partialSchema = z.looseObject({ properties: z.looseObject({}).default({}) });

export const nameCheckSchema = z.object({
  name: z.string(),
  type: z.string().refine((type) => sameText(type, PROFILE_TYPE), `must be ${PROFILE_TYPE}`),
});

export type EndpointInput = z.output<typeof endpointSchema>;
export type ProfileSettings = Omit<z.output<typeof profileSchema>['properties'], 'endpoints'>;

export interface Endpoint extends EndpointInput {
  properties: EndpointInput['properties'] & { target: string; priority: number };
}
