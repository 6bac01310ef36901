import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { fullName, resourceOf } from '../../shared/api/object.ts';
import { cleaned } from '../../shared/cli/inspect/output.ts';
import { env, policy } from '../steps/governed.ts';
import { pathOf } from '../support/api-server.ts';
import { meanwhile, quiet, record, test, withFault } from '../support/fleet.ts';
import { kindOf } from '../support/kinds.ts';
import { endpointsAt, member } from '../support/manifests.ts';
import { loosely } from './plan-file.ts';
import { VIEWER, viewerOf } from './viewer.ts';

/** `applied` is what the administrator wrote to the hub, which the audit log leaves out. */
async function expectWrites({ fleet, hub, site }, plan, seen, applied = []) {
  const clusters = {
    hub: [fleet.hub, hub],
    ...Object.fromEntries(fleet.members.map((one, index) => [one.name, [one, site.members[index]]])),
  };
  await expect.poll(() => seen.writes().length).toBeGreaterThan(0);
  await expect.poll(() => fleet.queue.counts().scheduled).toBe(0);
  await quiet(fleet);

  for (const [name, [cluster, admin]] of Object.entries(clusters)) {
    const predicted = plan.changes.filter((change) => (change.cluster ?? change.place) === name);
    const written = new Map(
      seen
        .requests(cluster)
        .filter(
          ({ verb, user, objectRef, responseStatus }) =>
            !['list', 'watch'].includes(verb) &&
            user.username !== VIEWER &&
            responseStatus.code < 300 &&
            objectRef.name &&
            objectRef.resource !== 'events',
        )
        .map(({ objectRef: { apiGroup, apiVersion, resource, namespace, name: own } }) => [
          `${[resource, apiGroup].filter(Boolean).join('.')} ${[namespace, own].filter(Boolean).join('/')}`,
          `${apiGroup ? `/apis/${apiGroup}` : '/api'}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${resource}/${own}`,
        ]),
    );
    for (const one of name === 'hub' ? applied : [])
      written.set(`${resourceOf(kindOf(one))} ${fullName(one.metadata)}`, pathOf(one));
    expect(predicted.map((change) => `${change.resource} ${change.name}`).sort(), name).toEqual(
      [...written.keys()].sort(),
    );
    for (const { resource, name: own, action, after } of predicted) {
      const actual = await admin.call('GET', written.get(`${resource} ${own}`)).catch(({ status }) => status);
      if (action === 'delete') expect(actual, own).toBe(404);
      else if (resource !== 'services') expect(cleaned(actual), own).toMatchObject(loosely(after));
    }
  }
  const inAzure = plan.changes
    .filter(({ place }) => place === 'azure')
    .map(({ action, name }) => `${action === 'delete' ? 'DELETE' : 'PUT'} ${name.split('/').at(-1)}`);
  expect([...new Set(inAzure)].sort()).toEqual(
    [...new Set(seen.azureWrites().map((call) => `${call.split(' ')[0]} ${call.split('/').at(-1)}`))].sort(),
  );
}

test('plan predicts exactly the writes that then happen, in clusters and in Azure', async ({
  fleet,
  hub,
  shop,
  site,
}) => {
  const [a, b, c] = site.members;
  const { run, json } = await viewerOf(fleet);

  async function predicts(edit) {
    let plan, seen;
    await meanwhile(fleet.relay, 'stopped', async () => {
      await edit();
      seen = record(fleet);
      plan = await json('plan');
      expect([plan.code, plan.problems]).toEqual([2, []]);
      expect(
        [seen.azureWrites(), ...[fleet.hub, ...fleet.members].map((cluster) => seen.writes(cluster))].flat(),
      ).toEqual([]);
    });
    await expectWrites({ fleet, hub, site }, plan, seen);
    expect(await run('plan')).toMatchObject({ code: 0, stdout: 'No changes.\n' });
    return plan;
  }

  const { changes } = await predicts(async () => {
    await site.exportPublicly(a, ['10.1.0.1']);
    await site.exportPublicly(b, ['10.2.0.1']);
    await b.create(site.standardExport());
    await c.create(site.multiClusterService());
    await hub.create(shop.profile(), shop.backend({ weight: 10 }));
  });
  expect(changes.filter(({ place }) => place === 'azure')).toHaveLength(3);

  await predicts(async () => {
    await a.remove(site.serviceExport());
    await b.set(site.slice(), { '/endpoints': endpointsAt(['10.2.0.2']) });
    const { stdout } = await run('plan', '-n', site.namespace);
    expect(stdout).toMatch(
      /~ member-3: update endpointslices\S+ \S+\n[^~]*- +- 10\.2\.0\.1\n +\+ +- 10\.2\.0\.2\n/,
    );
    expect(stdout).toMatch(/^- azure: delete endpoint rg\/.*#member-1$/m);
    expect((await run('plan', '-n', 'default')).code).toBe(0);
  });

  await withFault(fleet, { status: 403 }, async () => {
    expect(await run('plan')).toMatchObject({
      code: 1,
      stdout: 'No changes, in what could be read.\n',
      stderr: expect.stringContaining('Azure cannot be read: 403'),
    });
  });
  const cutOff = await viewerOf(fleet, (cluster) =>
    cluster.name === 'member-2' ? { ...cluster, server: 'https://127.0.0.1:1' } : cluster,
  );
  expect(await cutOff.json('plan')).toMatchObject({
    code: 1,
    changes: [],
    problems: [expect.stringContaining('member-2 cannot be read')],
  });
});

test('plan -f predicts exactly what kubectl apply then leads to', async ({ fleet, hub, shop, site }) => {
  const [a, b, c] = site.members;
  const { json } = await viewerOf(fleet);
  await site.exportPublicly(a, ['10.1.0.1']);
  await site.exportPublicly(b, ['10.2.0.1']);
  await c.create(site.multiClusterService());
  await hub.create(shop.profile(), shop.backend({ weight: 10 }));
  await site.arrive(c, ['10.1.0.1', '10.2.0.1']);
  await expect.poll(async () => (await hub.read(shop.backend())).status?.endpoints).toHaveLength(2);
  await quiet(fleet);

  const file = join(fleet.logDir, 'what-if.yaml');
  const trusted = policy(site.namespace, {
    namespaces: [site.namespace],
    exporters: env('prod'),
    importers: {},
  });
  const relabelled = (value) => ({
    ...member('member-1'),
    metadata: { name: 'member-1', labels: { env: value } },
    spec: undefined,
  });
  const objects = [relabelled('prod'), trusted, shop.backend({ weight: 30 })];
  await writeFile(file, objects.map((one) => stringify(one)).join('---\n'));
  const seen = record(fleet);
  const whatIf = await json('plan', '-f', file);
  expect([whatIf.code, whatIf.problems, seen.writes(), seen.azureWrites()]).toEqual([2, [], [], []]);
  expect(whatIf.traffic).toMatchObject({
    imports: [
      {
        api: 'fleet',
        cluster: 'member-3',
        lost: [{ from: 'member-2', addresses: ['10.2.0.1'] }],
        readyAfter: 1,
      },
    ],
    dns: [
      {
        lost: [{ cluster: 'member-2' }],
        changed: [{ after: { cluster: 'member-1', routing: 'weight 30' } }],
      },
    ],
  });
  try {
    await fleet.kubectl('hub', ['apply', '-f', file]);
    await expectWrites({ fleet, hub, site }, whatIf, seen, objects);
  } finally {
    await hub.remove(trusted);
    await fleet.kubectl('hub', ['apply', '-f', '-'], JSON.stringify(relabelled(null)));
  }
});
