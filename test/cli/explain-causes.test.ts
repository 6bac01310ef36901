import { expect, test } from 'vitest';
import { ANNOTATION } from '../../shared/api/names.ts';
import { explain, explanationText } from '../../shared/cli/explain/command.ts';
import { gather } from '../../shared/cli/explain/evidence.ts';
import { HUB_VIEW_KINDS } from '../../shared/cli/inspect/hub-view.ts';
import { statusOf } from '../../shared/cli/status/report.ts';
import { statusText } from '../../shared/cli/status/text.ts';
import { flatten } from '../../shared/cli/inspect/tree.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { addressed, move, placedFleet, REGION, steered } from '../steps/placed.ts';
import { HTTP, member, memberManifests, namespace, serviceManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { drain } from '../support/traffic.ts';
import { sessionOver } from './model-session.ts';

const web = memberManifests('shop');
const shop = serviceManifests('shop');
const service = (spec = {}) => web.service({ clusterIP: '10.96.0.1', ...spec });

/** `a` exports, and `b` and `c` have only the namespace. */
async function fleetWith(serviceExport = web.serviceExport(), spec = {}) {
  const model = new Model();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => model.join(name));
  for (const one of [a, b, c]) one.apply(namespace('shop'));
  a.apply(service(spec), web.slice(), serviceExport);
  await model.settle();
  const ask = async ({ from, clusters, name = 'web' } = {}) => {
    const question = { service: { namespace: 'shop', name }, from };
    const explanation = explain(await gather(sessionOver(model, clusters), question, () => undefined));
    const warnings = flatten(explanation.path).filter(({ node }) => node.state === 'warning');
    return {
      cause: explanation.firstBroken?.cause,
      warnings: warnings.map(({ node }) => node.cause),
      text: explanationText(explanation),
    };
  };
  const after = async (question?) => (await model.settle(), ask(question));
  return { model, a, b, c, ask, after };
}

test('a weight that leaves the service with traffic is a warning, and hides no later fault', async () => {
  const { a, b, c, after } = await fleetWith();
  a.apply(web.serviceExport('abc'));
  b.apply(service(), web.slice(['10.0.0.2']), web.serviceExport(0));
  const warnings = ['InvalidWeight', 'ZeroWeight'];
  expect(await after()).toMatchObject({ cause: 'NotImported', warnings });
  c.apply(web.multiClusterService());
  expect(await after()).toMatchObject({
    cause: undefined,
    text: expect.stringMatching(/Warning at Exports > b, fleet API: .* from 1 to 1000/),
  });
  a.apply(web.serviceExport(0));
  expect((await after()).cause).toBe('ZeroWeight');
});

test('a standard export with one bad label still works', async () => {
  const { ask } = await fleetWith(web.standardExport({ exportedLabels: { a: 'b c' } }));
  expect(await ask()).toMatchObject({ cause: undefined, warnings: ['ExportFailed'] });
});

test('the hub alone tells whether a cluster that cannot be read has its import', async () => {
  const { model, a, b, c, after } = await fleetWith();
  const clusters = new Map([['a', a]]);
  expect((await after({ from: 'b', clusters })).cause).toBe('NotImported');
  b.apply(web.multiClusterService());
  await model.settle();
  c.apply(web.multiClusterService());
  expect((await after({ from: 'c', clusters })).cause).toBe('ImportedElsewhere');
  expect(await after({ from: 'b', clusters })).toMatchObject({
    cause: undefined,
    text: expect.stringContaining('those marked ? could not be checked'),
  });
});

test('a summary that is missing on the hub is a broken link', async () => {
  const { model, b, ask, after } = await fleetWith();
  b.apply(web.multiClusterService());
  expect((await after()).cause).toBeUndefined();
  model.hub.destroy(shop.serviceImport);
  expect((await ask()).cause).toBe('NotCaughtUp');
});

test("a cluster's agents are blamed for their half, and cannot serve the standard API", async () => {
  const { model, a, b, ask } = await fleetWith();
  model.hub.destroy(member('a'));
  model.hub.destroy(member('b'));
  b.apply(web.multiClusterService());
  expect((await ask()).cause).toBe('AgentsBehind');
  a.apply(web.standardExport());
  expect((await ask()).cause).toBe('OtherApi');
});

test('an import written by hand may give no address, or have a port that nobody serves', async () => {
  const fleet = await fleetWith();
  fleet.b.apply(shop.serviceImport);
  expect(await fleet.after()).toMatchObject({ cause: undefined, warnings: ['NotImported'] });
  expect((await fleet.ask({ from: 'b' })).text).toContain(
    'Broken at Imports > b, fleet API: Its ServiceImport',
  );

  const { model, a, b, after } = await fleetWith();
  a.remove(web.serviceExport());
  b.apply(web.standardImport({ type: 'ClusterSetIP', ports: [{ name: 'www', port: HTTP.port }] }));
  await model.settle();
  a.apply(web.standardExport());
  expect((await after({ from: 'b' })).cause).toBe('PortNotInSlices');
  expect((await after({ from: 'c' })).cause).toBeUndefined();
});

test('under the policy Local only an exporting cluster reaches the service', async () => {
  const { ask } = await fleetWith(web.standardExport(), { internalTrafficPolicy: 'Local' });
  expect((await ask({ from: 'a' })).cause).toBeUndefined();
  expect((await ask({ from: 'b' })).cause).toBe('LocalTrafficPolicy');
});

test('a headless service is sound, and the export of a derived Service is not', async () => {
  expect((await (await fleetWith(web.standardExport(), { clusterIP: 'None' })).ask()).cause).toBeUndefined();
  const { b, after } = await fleetWith(web.standardExport());
  b.apply(memberManifests('shop', 'derived-web').standardExport());
  expect((await after({ name: 'derived-web' })).text).toContain('To fix it: Delete this export.');
});

const refusing = (start) => (request) => {
  if (request.startsWith(start)) throw new KubeError('exceeded quota', { status: 403 });
};

test.for([
  ['ExportFailed', 'hub', 'create InternalServiceExport'],
  ['ImportFailed', 'hub', 'create InternalServiceImport'],
  ['ImportFailed', 'b', 'create ServiceImport'],
  ['ImportFailed', 'b', 'create Service '],
])('%s when %s refuses to %s', async ([cause, where, request]) => {
  const { model, b, c, after } = await fleetWith();
  (where === 'hub' ? model.hub : b).before = refusing(request);
  c.apply(service(), web.slice(['10.0.0.3']), web.serviceExport());
  b.apply(web.multiClusterService());
  expect(await after()).toMatchObject({ cause, text: expect.stringContaining('exceeded quota') });
});

test('an import whose condition dates from before the export is only behind', async () => {
  const { model, a, b, ask, after } = await fleetWith();
  a.remove(web.serviceExport());
  b.apply(web.multiClusterService());
  await model.settle();
  const stale = [web.multiClusterService(), shop.serviceImport].map((one) => [one, b.read(one).status]);
  a.apply(web.serviceExport());
  expect((await after()).cause).toBeUndefined();
  for (const [one, status] of stale) b.edit(one, (object) => (object.status = status));
  expect((await ask()).cause).toBe('NotCaughtUp');
});

test('a drained exporter is shown as left out, or as kept for the ports that only it has', async () => {
  const admin = { name: 'admin', protocol: 'TCP', port: 81 };
  const { model, a, b, c, ask, after } = await fleetWith(web.standardExport());
  b.apply(service(), web.slice(['10.0.0.2']), web.standardExport());
  model.hub.apply(drain('a'));
  expect(await after()).toMatchObject({
    cause: undefined,
    warnings: ['Drained'],
    text: expect.stringContaining('is drained, so importers get none of its endpoints'),
  });
  const ports = [...web.slice().ports, admin];
  a.apply(service({ ports: [HTTP, admin] }), web.slice(['10.0.0.1'], { ports }));
  expect(await after()).toMatchObject({
    cause: undefined,
    text: expect.stringContaining('no other cluster can take (IPv4 admin, IPv6 admin)'),
  });
  const imported = c.all('EndpointSlice').find(({ endpoints }) => endpoints[0].addresses[0] === '10.0.0.1');
  c.edit(imported, (slice) => (slice.ports = ports));
  expect(await ask()).toMatchObject({
    cause: 'NotCaughtUp',
    text: expect.stringContaining('other ports than the hub'),
  });
});

test('an exporter that the summary has as expired is shown so', async () => {
  const { model, b, ask } = await fleetWith();
  b.apply(web.multiClusterService());
  await model.settle();
  model.hub.edit(
    shop.serviceImport,
    ({ metadata }) => (metadata.annotations[ANNOTATION.absentClusters] = '{"a":["Expired"]}'),
  );
  expect(await ask()).toMatchObject({
    warnings: ['Expired'],
    text: expect.stringContaining('has expired, but keeps'),
  });
});

test('an importer that cannot be read is known from the summary, with no record of its own', async () => {
  const { model, a, ask } = await fleetWith(web.standardExport());
  for (const record of model.hub.all('InternalServiceImport')) model.hub.destroy(record);
  const { text } = await ask({ clusters: new Map([['a', a]]) });
  expect(text).toContain('b, standard API');
  expect(text).not.toContain('Clusters that cannot be read');
});

test('an importer that keeps a cluster which the hub has lost is a warning', async () => {
  const { model, b, after } = await fleetWith(web.standardExport());
  b.apply(service(), web.slice(['10.0.0.2']), web.standardExport());
  await model.settle();
  for (const object of model.hub.objects)
    if (object.metadata.namespace === 'fleet-member-b' || object.metadata.name === 'b')
      model.hub.destroy(object);
  expect(await after({ from: 'c' })).toMatchObject({
    warnings: expect.arrayContaining(['EndpointsKept']),
    text: expect.stringContaining('The hub does not know cluster b, so its endpoints stay'),
  });
});

test("a fleet export whose slice the hub refuses shows the server's words", async () => {
  const { model, a, after } = await fleetWith();
  model.hub.before = (request) => {
    if (request.startsWith('update EndpointSliceExport')) throw new KubeError('over quota', { status: 403 });
  };
  a.apply(web.slice(['10.0.0.2']));
  expect(await after()).toMatchObject({
    warnings: ['ExportFailed'],
    text: expect.stringContaining('over quota'),
  });
});

test('--from says why each cluster is or is not used', async () => {
  const { model, ...clusters } = placedFleet({
    own: { region: 'eu' },
    near: { region: 'eu', network: 'other' },
    far: { region: 'us' },
    walled: { region: 'eu', network: 'other' },
    resting: { region: 'eu' },
  });
  const settings = { prefer: `cluster,${REGION},rack`, 'min-ready': '2' };
  for (const [name, cluster] of Object.entries(clusters))
    cluster.apply(
      name === 'near' ? addressed(service({ type: 'LoadBalancer' }), '10.1.0.4') : service(),
      web.slice(),
      steered({ exported: web.standardExport }, { ...settings, drained: String(name === 'resting') }),
    );
  await model.settle();
  const question = { service: { namespace: 'shop', name: 'web' }, from: 'own' };
  const { firstBroken, path } = explain(await gather(sessionOver(model), question, () => undefined));
  const lines = flatten(path).flatMap(({ node, path: [part] }) =>
    part === 'Imports' ? [`${node.state}: ${node.text}`] : [],
  );
  expect([firstBroken, ...lines.filter((line) => /tier|[Uu]ses? /.test(line))]).toEqual([
    undefined,
    'warning: The tier rack matches nothing, because own has no such label',
    `ok: Uses near through its load balancer at 10.1.0.4, in the tier ${REGION}`,
    'ok: Uses own by pod address, in the tier cluster',
    'ok: Does not use far, which stands by, because nearer clusters have enough ready endpoints',
    'ok: Does not use resting, which has drained this export',
    'warning: Does not use walled, which is in another network, and its Service has no load balancer',
  ]);
});

test('an importer that can reach no exporter is broken there, and a mistyped annotation is a warning', async () => {
  const { model, a, b, after } = await fleetWith(
    steered({ exported: web.serviceExport }, { 'min-ready': 'x' }),
  );
  move(model, 'a', { network: 'west' });
  b.apply(web.multiClusterService());
  expect(await after({ from: 'b' })).toMatchObject({
    cause: 'NoLoadBalancer',
    warnings: ['InvalidClusterSelector', 'NoLoadBalancer'],
    text: expect.stringMatching(/Broken at Imports > b.*\nTo fix it: .*join a --load-balancer/),
  });
  a.apply(addressed(service({ type: 'LoadBalancer' }), '10.1.0.4'));
  expect((await after({ from: 'b' })).cause).toBeUndefined();
});

test('status shows the networks, and an importer that is cut off', async () => {
  const { model } = await fleetWith(web.standardExport());
  move(model, 'b', { network: 'east' });
  await model.settle();
  const text = statusText(statusOf(await sessionOver(model).readFleet(HUB_VIEW_KINDS), undefined));
  expect(text).toMatch(/NETWORK\na .* -\nb .* east\n/);
  expect(text).toContain(
    '✗ shop/web: b can use none of its exporters. Run `fleetwire explain shop/web --from b`.',
  );
});
