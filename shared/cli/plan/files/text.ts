import { counted } from '../../../api/counted.ts';
import { fullName } from '../../../api/object.ts';
import { paint, someOf } from '../../inspect/output.ts';
import { planText } from '../changes.ts';
import type { DnsChange, DnsEndpoint } from '../traffic/dns.ts';
import type { Flow, ImportChange } from '../traffic/import-changes.ts';
import type { WhatIfReport } from './what-if.ts';

const lost = (text: string): string => paint('red', `  - ${text}`);
const gained = (text: string): string => paint('green', `  + ${text}`);
const changed = (text: string): string => paint('yellow', `  ~ ${text}`);

function flowText({ from, addresses, onlyPorts }: Flow): string {
  const ports = onlyPorts ? ` on port ${onlyPorts.map((name) => name || '(unnamed)').join(', ')}` : '';
  return `${counted(addresses.length, 'endpoint')} of ${from}${ports}: ${someOf(addresses, 3)}`;
}

function importLines(change: ImportChange): string[] {
  const { cluster, action, readyBefore, readyAfter } = change;
  const isEmptied = action !== 'delete' && readyAfter === 0 && (readyBefore > 0 || action === 'create');
  return [
    ...(action === 'delete' ? [lost(`${cluster} no longer imports it`)] : []),
    ...(action === 'create' ? [gained(`${cluster} starts to import it`)] : []),
    ...change.lost.map((flow) => lost(`${cluster} loses ${flowText(flow)}`)),
    ...change.gained.map((flow) => gained(`${cluster} gains ${flowText(flow)}`)),
    ...change.changed.map(({ field, before, after }) =>
      changed(`${cluster} gets ${field} ${after}, in place of ${before}`),
    ),
    ...(isEmptied ? [paint('red', `  ! ${cluster} is left with no ready endpoint`)] : []),
  ];
}

function endpointText({ cluster, backend }: DnsEndpoint): string {
  return `the endpoint of ${cluster ?? 'no cluster'}${backend === undefined ? '' : ` in backend ${backend}`}`;
}

const routeText = ({ target, routing }: DnsEndpoint): string => [target, routing].filter(Boolean).join(', ');

function dnsLines(change: DnsChange): string[] {
  const { routingMethod, enabledBefore, enabledAfter } = change;
  return [
    ...(routingMethod
      ? [changed(`routes by ${routingMethod.after}, in place of ${routingMethod.before}`)]
      : []),
    ...change.lost.map((one) => lost(`loses ${endpointText(one)}: ${routeText(one)}`)),
    ...change.gained.map((one) => gained(`gains ${endpointText(one)}: ${routeText(one)}`)),
    ...change.changed.map(({ before, after }) =>
      changed(`${endpointText(after)} gets ${routeText(after)}, in place of ${routeText(before)}`),
    ),
    ...(enabledAfter === 0 && enabledBefore > 0
      ? [paint('red', '  ! is left with no enabled endpoint')]
      : []),
  ];
}

export function whatIfText(report: WhatIfReport): string {
  const { traffic, notes, problems } = report;
  const services = Map.groupBy(traffic.imports, (one) => `Service ${fullName(one)} (${one.api} API)`);
  const blocks = [
    ...services.entries().map(([title, changes]) => [paint('bold', title), ...changes.flatMap(importLines)]),
    ...traffic.dns.map((one) => [paint('bold', `TrafficManagerProfile ${fullName(one)}`), ...dnsLines(one)]),
  ].map((lines) => lines.join('\n'));
  return [
    paint('bold', 'TRAFFIC'),
    ...(blocks.length > 0
      ? blocks
      : [`None is lost or gained${problems.length > 0 ? ', in what could be read' : ''}.`]),
    ...(notes.length > 0 ? [notes.map((note) => `Note: ${note}`).join('\n')] : []),
    paint('bold', 'WRITES'),
    planText(report),
  ].join('\n\n');
}
