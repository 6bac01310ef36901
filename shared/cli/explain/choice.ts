// What `view` decided about one exporter, in words.
import type { Summary } from '../../model/apis.ts';
import { type Choice, EVERY_PORT, isHeadless, type Reason, view } from '../../model/view.ts';
import { type Node, warning } from '../inspect/tree.ts';

const WORDS: Record<Reason, { state: string; fix: (cluster: string) => string }> = {
  Drained: { state: 'is drained', fix: (cluster) => `Run \`fleetwire undrain ${cluster}\`.` },
  Expired: {
    state: 'has expired',
    fix: (cluster) => `Make it reachable again. See \`kubectl describe member ${cluster}\` on the hub.`,
  },
};

/** For example: `IPv4 http, IPv6 http`. */
function trafficText({ ports }: Choice): string {
  return Object.entries(ports)
    .map(([family, names]) => [family, ...names.filter((name) => name && name !== EVERY_PORT)].join(' '))
    .join(', ');
}

/** Empty for an exporter that is in service. */
export function choiceLinks(summary: Summary | undefined, exporter: string, importer?: string): Node[] {
  const { chosen, leftOut } = view(summary, importer);
  const choice = chosen.find(({ cluster }) => cluster === exporter);
  const reason = choice?.despite ?? leftOut.find(({ cluster }) => cluster === exporter)?.reason;
  if (!reason) return [];
  const { state, fix } = WORDS[reason];
  const effect = !choice
    ? 'so importers get none of its endpoints'
    : isHeadless(summary) && reason === 'Drained'
      ? 'but keeps its endpoints, because the service is headless and its pods would lose their DNS names'
      : `but keeps the traffic that no other cluster can take (${trafficText(choice)})`;
  return [warning(reason, `The cluster ${state}, ${effect}`, fix(exporter))];
}
