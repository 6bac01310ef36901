import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { DEFAULT_SYSTEM_NAMESPACE, isNamespaceName } from '../../api/names.ts';
import { CREDENTIAL_TYPES, type Identity } from '../../azure/credential.ts';
import type { ArmOptions } from '../../azure/arm.ts';
import { isCertificate, isServerUrl } from '../../kube/sign-in.ts';
import { messageOf } from '../step/errors.ts';
import { type Environment, Settings } from './reader.ts';

/** The settings that planners see. */
export interface Policy {
  importPolicy: 'exclusive' | 'shared';
  forceDeleteWaitMs: number;
  leaveWaitMs: number;
  unknownClusterWaitMs: number;
  systemNamespace: string;
  trafficManager: boolean;
  /** Marks this hub's Azure profiles. A command knows it only if it is set. */
  hubId?: string | undefined;
}

type HubAccess =
  | { signIn: 'entra'; server: string; ca: string | undefined }
  | { signIn: 'kubeconfig'; file: string; context: string | undefined }
  | { signIn: 'in-cluster'; server: string };

export interface CommonSettings {
  hub: HubAccess;
  queue: { name: string } & ({ connectionString: string } | { host: string });
  identity: Identity;
  entraHosts: string[];
  systemNamespace: string;
  telemetry: {
    applicationInsights: string | undefined;
    otlpEndpoint: string | undefined;
    traceRatio: number;
  };
}

export interface FunctionSettings extends CommonSettings {
  policy: Policy;
  resyncMs: number;
  /** Absent when Traffic Manager is off. */
  arm: ArmOptions | undefined;
}

/** For the commands that read what the functions read. */
export interface CommandSettings extends Pick<FunctionSettings, 'identity' | 'entraHosts' | 'policy'> {
  arm: Omit<ArmOptions, 'subscriptionId'> & { subscriptionId: string | undefined };
}

/** Which part of the members a relay watches. Shard 0 also wakes the hub's own steps. */
export interface Shard {
  index: number;
  count: number;
}

export interface RelaySettings extends CommonSettings {
  shard: Shard;
  listen: { host: string; port: number };
  watchSeconds: number;
  leaseSeconds: number;
}

/** The trigger and our own sender read the same settings, by the Functions host's convention. */
export const QUEUE_CONNECTION = 'FLEETWIRE_SERVICE_BUS';

function readQueue(settings: Settings): CommonSettings['queue'] {
  const name =
    settings.optional(
      'FLEETWIRE_QUEUE',
      'the name of a Service Bus queue',
      z.string().regex(/^\w[\w./-]{0,259}$/),
    ) ?? 'reconcile';
  if (settings.has(QUEUE_CONNECTION)) {
    const shape = z
      .string()
      .regex(/(^|;)\s*Endpoint=sb:\/\/[^;]/)
      .regex(/SharedAccess(Key|Signature)=/);
    return {
      name,
      connectionString: settings.required(QUEUE_CONNECTION, 'a Service Bus connection string', shape),
    };
  }
  const expected = `a host name such as NAME.servicebus.windows.net (or a connection string in ${QUEUE_CONNECTION})`;
  return {
    name,
    host: settings.required(`${QUEUE_CONNECTION}__fullyQualifiedNamespace`, expected, z.hostname()),
  };
}

const pemOrBase64 = z
  .string()
  .transform((text) => (text.includes('-----BEGIN') ? text : Buffer.from(text, 'base64').toString()))
  .refine(isCertificate);

function readHub(settings: Settings): HubAccess {
  const inCluster = settings.optional('FLEETWIRE_HUB_IN_CLUSTER', 'true or false', z.stringbool()) ?? false;
  const [hasServer, hasFile] = [
    settings.has('FLEETWIRE_HUB_SERVER'),
    settings.has('FLEETWIRE_HUB_KUBECONFIG'),
  ];
  const ways = [hasServer, hasFile, inCluster].filter(Boolean).length;
  if (ways !== 1) {
    settings.refuse(
      `Exactly one of FLEETWIRE_HUB_SERVER, FLEETWIRE_HUB_KUBECONFIG and FLEETWIRE_HUB_IN_CLUSTER=true must be set, and ${ways || 'none'} are`,
    );
  }
  const ca = settings.optional('FLEETWIRE_HUB_CA', 'a PEM certificate, or base64 of one', pemOrBase64);
  const context = settings.optional('FLEETWIRE_HUB_CONTEXT', 'the name of a context', z.string());
  if (ca && !hasServer) settings.refuse('FLEETWIRE_HUB_CA has no effect without FLEETWIRE_HUB_SERVER');
  if (context && !hasFile)
    settings.refuse('FLEETWIRE_HUB_CONTEXT has no effect without FLEETWIRE_HUB_KUBECONFIG');
  if (hasServer) {
    const expected = 'an https URL with no user, query or fragment';
    return {
      signIn: 'entra',
      server: settings.required('FLEETWIRE_HUB_SERVER', expected, z.string().refine(isServerUrl)),
      ca,
    };
  }
  if (inCluster) {
    const expected = 'Kubernetes to set it, as it does in a pod';
    const host = settings.required('KUBERNETES_SERVICE_HOST', expected);
    const port = settings.required('KUBERNETES_SERVICE_PORT', expected, z.string().regex(/^\d{1,5}$/));
    return { signIn: 'in-cluster', server: `https://${host.includes(':') ? `[${host}]` : host}:${port}` };
  }
  const file = settings.optional('FLEETWIRE_HUB_KUBECONFIG', 'a path', z.string()) ?? '';
  return { signIn: 'kubeconfig', file, context };
}

const httpsUrl = z.url({ protocol: /^https$/ });

/** Made anew from its checked parts: the exporter would replace a missing endpoint with a default one. */
const insightsAddress = z
  .string()
  .transform((text) =>
    text.matchAll(/(\w+)=([^;=]*)/g).map(([, name = '', value]) => [name.toLowerCase(), value]),
  )
  .transform((pairs): unknown => Object.fromEntries(pairs))
  .pipe(
    z.object({
      instrumentationkey: z.guid().toLowerCase(),
      ingestionendpoint: httpsUrl,
      aadaudience: httpsUrl.optional(),
    }),
  )
  .transform((parts) =>
    Object.entries(parts)
      .map((pair) => pair.join('='))
      .join(';'),
  );

const ratio = z.string().transform(Number).pipe(z.number().min(0).max(1));

function readTelemetry(settings: Settings): CommonSettings['telemetry'] {
  return {
    applicationInsights: settings.optional(
      'APPLICATIONINSIGHTS_CONNECTION_STRING',
      'a connection string with an InstrumentationKey and an https IngestionEndpoint',
      insightsAddress,
    ),
    otlpEndpoint: settings
      .optional('OTEL_EXPORTER_OTLP_ENDPOINT', 'an http or https URL', z.url({ protocol: /^https?$/ }))
      ?.replace(/\/+$/, ''),
    traceRatio: settings.optional('FLEETWIRE_TRACE_RATIO', 'a number from 0 to 1', ratio) ?? 1,
  };
}

const hostList = z
  .string()
  .transform((text) => text.toLowerCase().split(/\s*,\s*/))
  .pipe(z.array(z.string().regex(/^\.?[a-z\d][a-z\d.-]*$/)));

function readCommon(settings: Settings, callsArm: boolean): CommonSettings {
  const queue = readQueue(settings);
  const hub = readHub(settings);
  const telemetry = readTelemetry(settings);
  const signsIn = callsArm || 'host' in queue || hub.signIn === 'entra' || !!telemetry.applicationInsights;
  const type = settings.oneOf('FLEETWIRE_AZURE_CREDENTIAL', CREDENTIAL_TYPES);
  if (type === 'managed-identity' && signsIn) {
    const expected = 'Azure to set it for a managed identity (or choose another FLEETWIRE_AZURE_CREDENTIAL)';
    settings.required('IDENTITY_ENDPOINT', expected, z.url());
    settings.required('IDENTITY_HEADER', expected);
  }
  return {
    hub,
    queue,
    telemetry,
    ...readSignIn(settings, type),
    systemNamespace: readSystemNamespace(settings),
  };
}

function readSignIn(
  settings: Settings,
  type: Identity['type'],
): Pick<CommonSettings, 'identity' | 'entraHosts'> {
  return {
    identity: {
      type,
      clientId: settings.optional('AZURE_CLIENT_ID', 'a GUID', z.guid()),
      hasEndpoint:
        type === 'managed-identity' && settings.has('IDENTITY_ENDPOINT') && settings.has('IDENTITY_HEADER'),
    },
    entraHosts: settings.optional(
      'FLEETWIRE_ENTRA_HOSTS',
      'host names or .suffixes, separated by commas',
      hostList,
    ) ?? ['.azmk8s.io'],
  };
}

function readSystemNamespace(settings: Settings): string {
  const name = settings.optional(
    'FLEETWIRE_SYSTEM_NAMESPACE',
    'a namespace',
    z.string().refine(isNamespaceName),
  );
  return name ?? DEFAULT_SYSTEM_NAMESPACE;
}

const pemFile = z.string().transform((path, context) => {
  try {
    const pem = readFileSync(path, 'utf8');
    if (pem.includes('BEGIN CERTIFICATE')) return pem;
    context.addIssue('not PEM');
  } catch (error) {
    context.addIssue(messageOf(error));
  }
  return z.NEVER;
});

function readArmEndpoint(settings: Settings): Omit<ArmOptions, 'subscriptionId'> {
  const endpoint = settings.optional('FLEETWIRE_ARM_ENDPOINT', 'an https URL', httpsUrl);
  return {
    endpoint: endpoint?.replace(/\/+$/, '') ?? 'https://management.azure.com',
    ca: settings.optional('FLEETWIRE_ARM_CA_FILE', 'the path of a readable PEM certificate', pemFile),
  };
}

function readArm(settings: Settings): ArmOptions {
  const expected =
    'the GUID of the subscription for Traffic Manager profiles (or FLEETWIRE_TRAFFIC_MANAGER=false)';
  return {
    ...readArmEndpoint(settings),
    subscriptionId: settings.required('FLEETWIRE_SUBSCRIPTION_ID', expected, z.guid()),
  };
}

function readPolicy(settings: Settings): Omit<Policy, 'systemNamespace'> {
  return {
    importPolicy: settings.oneOf('FLEETWIRE_IMPORT_POLICY', ['exclusive', 'shared']),
    forceDeleteWaitMs: (settings.seconds('FLEETWIRE_FORCE_DELETE_WAIT_SECONDS', 0) ?? 900) * 1000,
    leaveWaitMs: (settings.seconds('FLEETWIRE_LEAVE_WAIT_SECONDS', 0) ?? 30) * 1000,
    unknownClusterWaitMs: (settings.seconds('FLEETWIRE_UNKNOWN_CLUSTER_WAIT_SECONDS', 0) ?? 86_400) * 1000,
    trafficManager: settings.optional('FLEETWIRE_TRAFFIC_MANAGER', 'true or false', z.stringbool()) ?? true,
    hubId: settings.optional(
      'FLEETWIRE_HUB_ID',
      'up to 256 letters, digits and _ - . : /',
      z.string().regex(/^[\w.:/-]{1,256}$/),
    ),
  };
}

/** A hub has one queue, which outlives its cluster. An Azure tag holds 256 characters. */
function hubIdOf(queue: CommonSettings['queue']): string {
  const host = 'host' in queue ? queue.host : /Endpoint=sb:\/\/([^;/]*)/.exec(queue.connectionString)?.[1];
  return `${host ?? ''}/${queue.name}`.toLowerCase().slice(0, 256);
}

export function readFunctionSettings(environment: Environment): FunctionSettings {
  const settings = new Settings(environment);
  const policy = readPolicy(settings);
  const common = readCommon(settings, policy.trafficManager);
  return settings.checked({
    ...common,
    policy: {
      ...policy,
      systemNamespace: common.systemNamespace,
      hubId: policy.hubId ?? hubIdOf(common.queue),
    },
    resyncMs: (settings.seconds('FLEETWIRE_RESYNC_SECONDS', 1) ?? 300) * 1000,
    arm: policy.trafficManager ? readArm(settings) : undefined,
  });
}

/** None is required, and Azure is signed in to as the user unless a setting says otherwise. */
export function readCommandSettings(environment: Environment): CommandSettings {
  const settings = new Settings(environment);
  const chosen = settings.oneOf('FLEETWIRE_AZURE_CREDENTIAL', CREDENTIAL_TYPES);
  return settings.checked({
    ...readSignIn(settings, settings.has('FLEETWIRE_AZURE_CREDENTIAL') ? chosen : 'azure-cli'),
    policy: { ...readPolicy(settings), systemNamespace: readSystemNamespace(settings) },
    arm: {
      ...readArmEndpoint(settings),
      subscriptionId: settings.optional('FLEETWIRE_SUBSCRIPTION_ID', 'a GUID', z.guid()),
    },
  });
}

const listenAddress = z
  .string()
  .regex(/^(\[[\da-f:]+\]|[\w.-]*):\d{1,5}$/i)
  .transform((text) => ({
    host: text.replace(/:\d+$/, '').replace(/^\[|\]$/g, '') || '0.0.0.0',
    port: Number(text.split(':').at(-1)),
  }))
  .refine(({ port }) => port <= 65535);

// The shipped RBAC names a Lease for each of eight.
const shard = z
  .string()
  .regex(/^[0-7]\/[1-8]$/)
  .transform((text) => ({ index: Number(text[0]), count: Number(text[2]) }))
  .refine(({ index, count }) => index < count);

export function readRelaySettings(environment: Environment): RelaySettings {
  const settings = new Settings(environment);
  return settings.checked({
    ...readCommon(settings, false),
    shard: settings.optional('FLEETWIRE_SHARD', 'INDEX/COUNT, from 0/1 to 7/8', shard) ?? {
      index: 0,
      count: 1,
    },
    listen: settings.optional('FLEETWIRE_LISTEN', 'HOST:PORT or :PORT', listenAddress) ?? {
      host: '0.0.0.0',
      port: 8080,
    },
    watchSeconds: settings.seconds('FLEETWIRE_WATCH_SECONDS', 1) ?? 45,
    leaseSeconds: settings.seconds('FLEETWIRE_LEASE_SECONDS', 2) ?? 15,
  });
}
