// What the Azure profile should be, and the one write that would make it so.
import { MAX_LABEL, withHash } from '../../../api/names.ts';
import { fullName } from '../../../api/object.ts';
import {
  LONGEST_TIMEOUT,
  MAX_RETURN,
  monitorConfig,
  ROUTING_METHODS,
  type RoutingMethod,
  type TrafficManagerProfile,
} from '../../../api/traffic-manager.ts';
import { same } from '../../../api/values.ts';
import type { AzureProfile, AzureWrite } from '../../../azure/traffic-manager.ts';
import { profileName, sameText } from '../names.ts';
import type { ObservedProfile } from '../observed.ts';
import { HUB_TAG, OWNER_TAG, tagOf } from '../ownership/tags.ts';

/** Marks the status ranges as the spec's, so that they go when the field does. Ranges set in Azure are left alone. */
const RANGES_TAG = 'fleetwire.dev.expectedStatusCodeRanges';
const TTL_SECONDS = 60;

type Monitor = NonNullable<AzureProfile['monitorConfig']>;

export const wantedMethod = ({ spec }: TrafficManagerProfile): RoutingMethod =>
  spec.routingMethod ?? 'Weighted';

export const methodOf = (actual: AzureProfile | undefined): RoutingMethod | undefined =>
  ROUTING_METHODS.find((method) => sameText(method, actual?.trafficRoutingMethod));

export function relativeDnsName({ metadata, spec }: TrafficManagerProfile): string {
  if (spec.dnsConfig?.relativeName) return spec.dnsConfig.relativeName;
  const usual = `${metadata.namespace}-${metadata.name}`;
  const fits = usual.split('.').every((label) => label.length <= MAX_LABEL);
  return fits ? usual : withHash(usual.replaceAll('.', '-'), fullName(metadata), MAX_LABEL);
}

function wantedMonitor({ spec }: TrafficManagerProfile): Monitor {
  const monitor = spec.monitorConfig ?? monitorConfig.parse({});
  return {
    ...monitor,
    // Azure refuses a path with TCP, and the CRD always fills one in.
    path: monitor.protocol === 'TCP' ? undefined : monitor.path,
    timeoutInSeconds: monitor.timeoutInSeconds ?? LONGEST_TIMEOUT[monitor.intervalInSeconds],
    customHeaders: monitor.customHeaders ?? [],
  };
}

/** The fields that we own, in a form that ignores Azure's changes of case and order. */
function ownedFields({ monitorConfig: monitor = {}, ...profile }: AzureProfile): unknown {
  const protocol = monitor.protocol?.toUpperCase();
  return [
    [
      profile.profileStatus?.toLowerCase(),
      profile.trafficRoutingMethod?.toLowerCase(),
      profile.dnsConfig?.ttl,
      methodOf(profile) === 'MultiValue' && profile.maxReturn,
    ],
    [tagOf(profile, OWNER_TAG), tagOf(profile, RANGES_TAG)],
    (monitor.expectedStatusCodeRanges ?? []).map(({ min, max }) => [min, max].join()).sort(),
    [protocol, monitor.port, protocol === 'TCP' ? undefined : monitor.path],
    [monitor.intervalInSeconds, monitor.timeoutInSeconds, monitor.toleratedNumberOfFailures],
    (monitor.customHeaders ?? []).map(({ name, value }) => JSON.stringify([name, value])).sort(),
  ];
}

/** The profile's own settings, without its endpoints. */
export function wantedSettings(
  object: TrafficManagerProfile,
  actual: AzureProfile | undefined,
  method: RoutingMethod,
  hubId: string | undefined,
): AzureProfile {
  const { metadata, spec } = object;
  const otherTags = Object.entries(actual?.tags ?? {}).filter(
    ([name]) => !sameText(name, OWNER_TAG) && !sameText(name, RANGES_TAG),
  );
  // Azure replaces nested objects whole, so what is not ours is sent back with them. The DNS name never changes.
  return {
    tags: {
      ...Object.fromEntries(otherTags),
      [OWNER_TAG]: fullName(metadata),
      ...(hubId && tagOf(actual, HUB_TAG) === undefined && { [HUB_TAG]: hubId }),
      ...(spec.monitorConfig?.expectedStatusCodeRanges && { [RANGES_TAG]: 'managed' }),
    },
    profileStatus: 'Enabled',
    trafficRoutingMethod: method,
    ...(method === 'MultiValue' && { maxReturn: spec.maxReturn ?? MAX_RETURN }),
    dnsConfig: {
      relativeName: actual?.dnsConfig?.relativeName ?? relativeDnsName(object),
      ttl: spec.dnsConfig?.ttl ?? TTL_SECONDS,
    },
    monitorConfig: {
      ...actual?.monitorConfig,
      profileMonitorStatus: undefined,
      ...(tagOf(actual, RANGES_TAG) !== undefined && { expectedStatusCodeRanges: [] }),
      ...wantedMonitor(object),
    },
  };
}

export function profileWrite(
  { object, address: profile }: ObservedProfile,
  actual: AzureProfile | undefined,
  method: RoutingMethod,
  hubId: string | undefined,
): AzureWrite | undefined {
  const body = wantedSettings(object, actual, method, hubId);
  if (!actual) return { verb: 'createProfile', profile, body: { ...body, location: 'global' } };
  // An upgrade writes nothing to Azure, so the object that made a profile adds the hub's tag with its next change.
  const needsTag = profile.name !== profileName(object) && tagOf(actual, HUB_TAG) !== tagOf(body, HUB_TAG);
  const isAsWanted = !needsTag && same(ownedFields(actual), ownedFields(body));
  return isAsWanted ? undefined : { verb: 'updateProfile', profile, body };
}
