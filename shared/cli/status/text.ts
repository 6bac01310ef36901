import { fullName } from '../../api/object.ts';
import { paint, someOf, table } from '../inspect/output.ts';
import type { MemberStatus, ProfileStatus, ServiceStatus, ShareStatus, Status } from './report.ts';

const BAR_WIDTH = 20;
const HEALTH = { Online: 'green', Reachable: 'green', Degraded: 'red' } as const;

const list = (names: readonly string[]): string => someOf(names) || '-';
const tinted = (state: string): string =>
  Object.hasOwn(HEALTH, state) ? paint(HEALTH[state as keyof typeof HEALTH], state) : state;

function memberRow({
  name,
  state,
  message,
  drained,
  expired,
  exports,
  imports,
}: MemberStatus): (string | number)[] {
  const marks = [drained && 'Drained', expired && 'Expired'].flatMap((mark) =>
    mark ? [paint('yellow', mark)] : [],
  );
  return [name, [message ? paint('red', state) : tinted(state), ...marks].join(','), exports, imports];
}

function serviceRow(service: ServiceStatus): (string | number)[] {
  const { api, exporters, importers, readyEndpoints, conflicts } = service;
  const disputed = conflicts.length > 0 ? paint('yellow', list(conflicts)) : '-';
  return [
    fullName(service),
    api,
    list(exporters),
    list(importers),
    readyEndpoints || paint('red', '0'),
    disputed,
  ];
}

function sharingLines({ sharing, ...service }: ServiceStatus): string[] {
  const { refusedExporters = [], refusedImporters = [], unavailable } = sharing ?? {};
  const refusals = Object.entries({ export: refusedExporters, import: refusedImporters })
    .filter(([, clusters]) => clusters.length > 0)
    .map(([what, clusters]) => `the ${what} of ${list(clusters)}`);
  const name = fullName(service);
  return [
    ...(refusals.length > 0
      ? [`${paint('yellow', '!')} ${name}: its policies refuse ${refusals.join(', and ')}.`]
      : []),
    ...(unavailable ? [`${paint('red', '✗')} ${name}: ${unavailable}`] : []),
  ];
}

function shareRow({ backend, cluster, share, health, drained }: ShareStatus): string[] {
  const filled = Math.round((share ?? 0) * BAR_WIDTH);
  const bar = `${'█'.repeat(filled)}${paint('dim', '░'.repeat(BAR_WIDTH - filled))}`;
  const amount = share === undefined ? 'by client' : `${bar} ${`${Math.round(share * 100)}%`.padStart(4)}`;
  return [`  ${cluster}`, backend, amount, drained ? paint('yellow', 'Drained') : tinted(health ?? '-')];
}

function profileText(profile: ProfileStatus): string {
  const { dnsName = 'no DNS name yet', routingMethod, health, endpoints, problems } = profile;
  return [
    `${paint('bold', `Profile ${fullName(profile)}`)}   ${dnsName}   ${routingMethod}   ${tinted(health)}`,
    ...(endpoints.length > 0
      ? [table(['  CLUSTER', 'BACKEND', 'TRAFFIC', 'HEALTH'], endpoints.map(shareRow))]
      : []),
    ...problems.map((problem) => `  ${paint('red', '✗')} ${problem}`),
  ].join('\n');
}

export function statusText({ warning, members, services, profiles }: Status): string {
  const troubles = members.flatMap(({ name, message }) =>
    message ? [`${paint('red', '✗')} ${name}: ${message}`] : [],
  );
  const hasNetworks = members.some(({ network }) => network);
  const memberTable = table(
    ['MEMBER', 'STATE', 'EXPORTS', 'IMPORTS', ...(hasNetworks ? ['NETWORK'] : [])],
    members.map((one) => [...memberRow(one), ...(hasNetworks ? [one.network ?? '-'] : [])]),
  );
  const hasPolicies = services.some(({ sharing }) => sharing?.policies.length);
  const serviceTable = table(
    ['SERVICE', 'API', 'EXPORTERS', 'IMPORTERS', 'READY', 'CONFLICTS', ...(hasPolicies ? ['POLICIES'] : [])],
    services.map((one) => [...serviceRow(one), ...(hasPolicies ? [list(one.sharing?.policies ?? [])] : [])]),
  );
  const cutOffs = services.flatMap(({ cutOff: [first, ...others] = [], ...service }) =>
    first
      ? [
          `${paint('red', '✗')} ${fullName(service)}: ${list([first, ...others])} can use none of its exporters. Run \`fleetwire explain ${fullName(service)} --from ${first}\`.`,
        ]
      : [],
  );
  return [
    ...(warning ? [paint('yellow', `${warning}.`)] : []),
    members.length > 0 ? [memberTable, ...troubles].join('\n') : 'No members.',
    services.length > 0
      ? [serviceTable, ...cutOffs, ...services.flatMap(sharingLines)].join('\n')
      : 'No services.',
    ...profiles.map(profileText),
  ].join('\n\n');
}
