// From the release that copied every slice for every importer, and back, in the order that docs/operating.md gives.
import { expect, onTestFinished } from 'vitest';
import { runnerFor } from '../cli/viewer.ts';
import { azureProfile, quiet, record, runResync, test } from '../support/fleet.ts';
import { metric } from '../support/metrics.ts';
import { byService, hubRecords, underNewRelay, underOldRelay } from './hub-records.ts';
import { watchImporters } from './importers.ts';
import { builtRelease } from './release.ts';
import { DRAINED, IMPORTERS, MEMBERS, Scene, WITH_AGENTS } from './scene.ts';

const OLD_COMMIT = 'b2ea5f94a59a34b73e4f5dd3220508086bd76b63';
const SETTINGS = { FLEETWIRE_IMPORT_POLICY: 'shared' };

async function replace(program, release?, settings: object = SETTINGS) {
  await program.stop();
  await program.start(settings, release);
}

const relayLeads = ({ relay }) =>
  expect.poll(() => metric(`${relay.url}/metrics`, 'fleetwire_relay_leader')).toBe(1);

const endpointStatuses = (fleet, profile) =>
  azureProfile(fleet, profile)
    ?.properties.endpoints.map(
      ({ name, properties }) => `${name.split('#').at(-1)} ${properties.endpointStatus}`,
    )
    .sort();

test(
  'a fleet is upgraded and taken back while its endpoints change, and no importer notices',
  { timeout: 240_000 },
  async ({ fleet, hub, shop, site }) => {
    const old = await builtRelease(OLD_COMMIT);
    const fixtures = { fleet, hub, shop, site };
    const scene = new Scene(fixtures);
    const hubHas = (expected, when) =>
      expect.poll(() => hubRecords(fixtures), { message: when, interval: 200 }).toEqual(expected(scene));

    try {
      await Promise.all([fleet.relay.stop(), fleet.functions.stop()]);
      await Promise.all([replace(fleet.relay, old), replace(fleet.functions, old)]);
      await relayLeads(fleet);
      const profile = await scene.build();
      await hubHas(underOldRelay, 'before the upgrade');
      await expect
        .poll(() => endpointStatuses(fleet, profile))
        .toEqual(
          [WITH_AGENTS, ...MEMBERS].map((name) => `${name} ${name === DRAINED ? 'Disabled' : 'Enabled'}`),
        );
      await quiet(fleet);

      const importers = await watchImporters(fixtures, scene);
      onTestFinished(importers.stop);
      const seen = record(fleet);
      const settles = async (hubRecordsWanted, when) => {
        const inImporters = (addresses) =>
          byService((service) =>
            Object.fromEntries(IMPORTERS[service].map((one) => [one, addresses(one, service)])),
          );
        await expect
          .poll(() => inImporters(importers.served), { message: when })
          .toEqual(inImporters((_importer, service) => scene.wanted(service)));
        await hubHas(hubRecordsWanted, when);
        await quiet(fleet);
        // Again, since records that are about to be removed would pass the first look.
        expect(await hubRecords(fixtures), when).toEqual(hubRecordsWanted(scene));
        expect(
          { harms: importers.harms, azureWrites: seen.azureWrites(), deadLetters: fleet.queue.deadLetters() },
          when,
        ).toEqual({ harms: [], azureWrites: [], deadLetters: [] });
      };
      await settles(underOldRelay, 'before the upgrade');

      await fleet.functions.stop();
      await scene.change();
      await expect
        .poll(() => fleet.queue.sessions().map(({ id }) => id.split(':')[0]))
        .toEqual(expect.arrayContaining(['export-slice', 'distribute']));
      await replace(fleet.functions);
      await settles(underOldRelay, 'once the new functions have read the old messages');
      await scene.change();
      await runResync(fleet);
      await settles(underOldRelay, 'with the new functions beside the old relay');

      await replace(fleet.relay);
      await scene.change();
      await relayLeads(fleet);
      await settles(underNewRelay, 'once the new relay leads');
      await scene.change();
      await scene.moveEndpoints();
      await settles(underNewRelay, 'after the upgrade');

      const upgraded = record(fleet);
      await runResync(fleet);
      await quiet(fleet);
      expect([...upgraded.messages, ...[fleet.hub, ...fleet.members].flatMap(upgraded.writes)]).toEqual([]);

      // No change comes before the old functions, so only resyncs can bring the records back.
      await replace(fleet.relay, old);
      await relayLeads(fleet);
      const { json } = runnerFor(fleet, fleet.kubeconfig);
      await expect
        .poll(async () => {
          await runResync(fleet);
          return json('plan', '--namespace', site.namespace, '--import-policy', 'shared');
        })
        .toMatchObject({ code: 0, changes: [], problems: [] });
      expect(await hubRecords(fixtures), 'when `plan` shows no changes').toEqual(underOldRelay(scene));
      await replace(fleet.functions, old);
      await runResync(fleet);
      await settles(underOldRelay, 'once the old functions are back');
      await scene.change();
      await settles(underOldRelay, 'after going back');
    } finally {
      // The other tests share this fleet.
      await replace(fleet.functions, undefined, {});
      await replace(fleet.relay, undefined, {});
      await scene.undrain();
      await relayLeads(fleet);
    }
  },
);
