// `plan -f` over the model.
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { parseManifests } from '../../shared/cli/check/documents.ts';
import { proposalOf } from '../../shared/cli/plan/files/proposal.ts';
import { whatIf } from '../../shared/cli/plan/files/what-if.ts';
import { withMeta } from '../support/manifests.ts';
import { sessionOver } from './model-session.ts';

/** As `kubectl apply` leaves it. */
export const applied = (manifest) =>
  withMeta(manifest, {
    annotations: {
      ...manifest.metadata.annotations,
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest),
    },
  });

/** `file` is its text, or its objects. */
export async function planFile(model, file, clusters?) {
  const text = Array.isArray(file)
    ? file.map((one) => stringify(one, { aliasDuplicateObjects: false })).join('---\n')
    : file;
  model.forget();
  const proposal = proposalOf(parseManifests(text, 'new.yaml', 'shop'));
  const report = await whatIf(sessionOver(model, clusters), proposal, () => undefined);
  expect([model.hub, ...model.members.values(), model.azure].flatMap(({ writes }) => writes)).toEqual([]);
  return report;
}

/** Matches anything where the plan could not know the value. */
export const loosely = (value) =>
  value &&
  JSON.parse(JSON.stringify(value), (key, one) => {
    // The hub lists exporters in the order in which they arrive.
    if (key === 'clusters') return expect.arrayContaining(one);
    if (one === '(known afterwards)') return expect.anything();
    if (one?.type === 'Healthy' && !one.reason) return expect.objectContaining({ type: 'Healthy' });
    if (typeof one !== 'string' || !one.includes('(known afterwards)')) return one;
    const parts = one.split('(known afterwards)').map((part) => part.replace(/\W/g, '\\$&'));
    return expect.stringMatching(`^${parts.join('.+')}$`);
  });
