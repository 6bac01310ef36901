// The gateway guide's own manifests, on the model. No gateway runs, so the test writes the Service that one would.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import type { Manifest } from '../../shared/cli/common/manifest.ts';
import { memberManifests, namespace, stateOf } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { DERIVED_SERVICE, isImported } from '../support/standard.ts';

const GUIDE = readFileSync(new URL('../../docs/gateways.md', import.meta.url), 'utf8');
const CLUSTERS = ['east', 'west'];
const { slice, standardImport } = memberManifests('shop');

const section = (heading: string): string =>
  GUIDE.split(/\n#+ /).find((one) => one.startsWith(heading)) ?? '';

function manifestsIn(text: string): Manifest[] {
  return [...text.matchAll(/```yaml\n(.*?)```/gs)].flatMap(([, block = '']) =>
    parseAllDocuments(block).map((document) => document.toJS() as Manifest),
  );
}

test('the routes lead to an import that has the endpoints of every cluster', async () => {
  const model = new Model();
  for (const [at, name] of CLUSTERS.entries())
    model.join(name).apply(...manifestsIn(section('1.')), slice([`10.${at}.0.1`]));
  const gatewayOnly = model.join('north');
  gatewayOnly.apply(namespace('shop'));
  await model.settle();

  const imported = gatewayOnly.read(standardImport());
  const derived: string = imported.metadata.annotations[DERIVED_SERVICE];
  const slices = gatewayOnly.all('EndpointSlice').filter(isImported);
  expect([stateOf(imported, 'Ready'), imported.spec.ips.length]).toEqual(['True/Ready', 1]);
  expect(
    slices
      .map(({ metadata, endpoints }) => [
        metadata.labels['kubernetes.io/service-name'],
        ...endpoints[0].addresses,
      ])
      .sort(),
  ).toEqual([
    [derived, '10.0.0.1'],
    [derived, '10.1.0.1'],
  ]);

  const [{ port }] = imported.spec.ports;
  const backend = { kind: imported.kind, name: imported.metadata.name, port };
  expect(manifestsIn(section('2.')).at(-1)).toMatchObject({ spec: { rules: [{ backendRefs: [backend] }] } });
  expect(manifestsIn(section('Istio'))[0]).toMatchObject({
    spec: { ports: [{ number: port }], endpoints: [{ address: `${derived}.shop.svc.cluster.local` }] },
  });
});

test.each(['Envoy Gateway', 'Cilium', 'Istio'])(
  '%s: each gateway gets an endpoint under one name',
  async (gateway) => {
    const [, home = '', name = ''] =
      new RegExp(`\\| ${gateway} +\\| \`(.+)/(.+)\``).exec(section('3.')) ?? [];
    const step = (heading: string): Manifest[] =>
      manifestsIn(
        section(heading).replaceAll('envoy-gateway-system', home).replaceAll('name: edge', `name: ${name}`),
      );
    const [hubNamespace, profile, backend] = step('4.');
    const model = new Model(hubNamespace, profile, backend);
    for (const [at, cluster] of CLUSTERS.entries()) {
      const ip = `192.0.2.${at + 1}`;
      model.azure.ips.push({ id: `/ip/${cluster}`, address: ip, hasDnsLabel: true });
      const annotations = { 'service.beta.kubernetes.io/azure-dns-label-name': `shop-${cluster}` };
      const balancer = memberManifests(home, name).service({ type: 'LoadBalancer' }, annotations);
      model
        .join(cluster)
        .apply(
          namespace(home),
          { ...balancer, status: { loadBalancer: { ingress: [{ ip }] } } },
          ...step('3.'),
        );
    }
    await model.settle();

    expect(stateOf(model.hub.read(backend), 'Accepted')).toBe('True/Accepted');
    // The model changes the case of ids, as Azure may.
    expect(model.azure.each('targetResourceId')).toEqual({ east: '/IP/EAST', west: '/IP/WEST' });
    expect(model.azure.profile).toMatchObject({
      trafficRoutingMethod: 'Performance',
      dnsConfig: { relativeName: 'www-example-com' },
      monitorConfig: { path: '/healthz', customHeaders: [{ name: 'Host', value: 'www.example.com' }] },
    });
    expect(model.members.get('east')?.all('ServiceImport')).toEqual([]);
  },
);
