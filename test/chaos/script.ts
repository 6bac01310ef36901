// The changes that users make. They follow from the seed alone, whatever the fleet does and however fast.
import { endpointsAt } from '../support/manifests.ts';
import { MEMBERS } from './catalog.ts';
import { idOf } from './oracle/state.ts';
import { randomFor } from './random.ts';

export interface Change {
  verb: 'put' | 'delete';
  cluster: string;
  manifest;
}

export function scriptOf(seed, catalog) {
  const { between, chance, pick, shuffled } = randomFor(seed, 'changes');
  const { anchor, front, clash, ...others } = catalog.services;
  const written = new Map<string, Change>();
  let addresses = 0;

  const put = (cluster, manifest): Change[] => {
    const { namespace } = manifest.metadata;
    const home = namespace && catalog.namespace(namespace);
    const first = home && !written.has(idOf(cluster, home)) ? put(cluster, home) : [];
    const change: Change = { verb: 'put', cluster, manifest };
    written.set(idOf(cluster, manifest), change);
    return [...first, change];
  };
  const remove = (cluster, manifest): Change[] => {
    for (const [id, other] of written)
      if (other.cluster === cluster && other.manifest.metadata.namespace === manifest.metadata.name)
        written.delete(id);
    written.delete(idOf(cluster, manifest));
    return [{ verb: 'delete', cluster, manifest }];
  };
  /** Makes what is missing. What is there is deleted, deleted and at once made again, or else edited. */
  const stir = (cluster, manifest, { mayGo = true, isEditable = false } = {}) => {
    const isEdit = !mayGo || (isEditable && chance(0.5));
    if (!written.has(idOf(cluster, manifest)) || isEdit) return put(cluster, manifest);
    return [...remove(cluster, manifest), ...(chance(0.5) ? put(cluster, manifest) : [])];
  };

  const newEndpoint = () => ({
    addresses: [`10.1.${++addresses >> 8}.${addresses & 255}`],
    conditions: chance(0.5) ? { ready: true } : {},
  });
  const newSlice = (service, suffix) =>
    service.slice(suffix, Array.from({ length: between(1, 3) }, newEndpoint));
  const exportFrom = (service, cluster) => [
    ...put(cluster, service.service(cluster)),
    ...put(cluster, newSlice(service, 'a')),
    ...service.apis[cluster].flatMap((api) => put(cluster, service.serviceExport(api, between(1, 5)))),
  ];
  const route = (service) => [
    ...put('hub', service.trafficProfile('/')),
    ...put('hub', service.backend(between(1, 1000))),
  ];

  const endpointsIn = (service, cluster, suffix) =>
    written.get(idOf(cluster, service.slice(suffix, [])))?.manifest.endpoints ?? [];
  const editSlice = (service, cluster) => {
    const suffix = pick(['a', 'a', 'b']);
    const old = endpointsIn(service, cluster, suffix);
    if (old.length === 0 || chance(0.15)) return stir(cluster, newSlice(service, suffix));
    const chosen = pick(old);
    const flipped = { ...chosen, conditions: { ready: chosen.conditions.ready === false } };
    const edits = [
      [...old, newEndpoint()],
      old.filter((one) => one !== chosen),
      old.map((one) => (one === chosen ? flipped : one)),
      old.map((one) => (one === chosen ? newEndpoint() : one)),
    ];
    return put(cluster, service.slice(suffix, pick(edits)));
  };
  /** An endpoint always enters its next slice before it leaves its last, so it stays guarded. */
  const moveEndpoints = (service, cluster) => {
    const isFilled = (suffix) => endpointsIn(service, cluster, suffix).length > 0;
    const suffixes = shuffled(['a', 'b', 'c']);
    const from = suffixes.find(isFilled);
    if (!from) return editSlice(service, cluster);
    const to = suffixes.find((suffix) => suffix !== from);
    const [source, target] = [from, to].map((suffix) => endpointsIn(service, cluster, suffix));
    const set = (suffix, endpoints) => put(cluster, service.slice(suffix, endpoints));
    if (chance(0.3)) return [...set(to, [...target, ...source]), ...remove(cluster, service.slice(from, []))];
    const [moved, ...staying] = shuffled(source);
    const overlap = set(to, [...target, moved]);
    if (target.length === 0 || chance(0.5)) return [...overlap, ...set(from, staying)];
    const [swapped, ...kept] = shuffled(target);
    return [...overlap, ...set(from, [...staying, swapped]), ...set(to, [...kept, moved])];
  };
  const editExport = (service, cluster) => {
    const mayGo = !service.lasting.includes(cluster);
    const manifest = service.serviceExport(pick(service.apis[cluster]), between(mayGo ? 0 : 1, 4));
    const hasService = written.has(idOf(cluster, service.service(cluster)));
    return hasService || chance(0.2)
      ? stir(cluster, manifest, { mayGo, isEditable: true })
      : exportFrom(service, cluster);
  };
  const editService = (service, cluster) =>
    service.lasting.includes(cluster) ? [] : stir(cluster, service.service(cluster));
  const editRequest = (service, cluster) =>
    service.lasting.length > 0 && cluster === 'member-3' ? [] : stir(cluster, service.request());
  const editTraffic = () => {
    const service = pick([others.left, others.right]);
    return chance(0.6)
      ? stir('hub', service.backend(pick([0, 1, 10, 333, 1000])), { isEditable: true })
      : stir('hub', service.trafficProfile(`/${between(1, 99)}`), {
          mayGo: service.profile !== front.profile,
          isEditable: true,
        });
  };
  const EDITS = [
    editSlice,
    editSlice,
    editSlice,
    moveEndpoints,
    moveEndpoints,
    editExport,
    editExport,
    editService,
    editRequest,
    editTraffic,
  ];
  const services = [anchor, front, clash, ...Object.values(others)];

  return {
    opening: (): Change[] => [
      ...['hub', ...MEMBERS].flatMap((cluster) =>
        catalog.namespaces.flatMap((name) => put(cluster, catalog.namespace(name))),
      ),
      ...[anchor, front].flatMap((service) => [
        ...service.lasting.flatMap((cluster) => exportFrom(service, cluster)),
        ...put('member-3', service.request()),
      ]),
      ...Object.values(others).flatMap((service) => [
        ...shuffled(MEMBERS)
          .slice(0, between(1, 2))
          .flatMap((cluster) => exportFrom(service, cluster)),
        ...put(pick(MEMBERS), service.request()),
      ]),
      ...[front, others.left, others.right].flatMap(route),
    ],
    exportClash: (): Change[] => [...exportFrom(clash, 'member-1'), ...put('member-2', clash.request())],
    withdrawClash: (): Change[] =>
      [...written.values()]
        .filter(({ manifest }) => manifest.metadata.name === clash.name)
        .flatMap(({ cluster, manifest }) => remove(cluster, manifest)),
    edits: (count): Change[] =>
      Array.from({ length: count }).flatMap(() => pick(EDITS)(pick(services), pick(MEMBERS))),
    /** A member that loses a namespace stops importing the standard services in it. */
    dropNamespace(): Change[] {
      const [cluster, manifest] = [pick(MEMBERS), catalog.namespace(catalog.transient)];
      return [...remove(cluster, manifest), ...(chance(0.5) ? put(cluster, manifest) : [])];
    },
  };
}

const [P, Q] = ['10.4.0.1', '10.4.0.2'];
/** A round of every kind of move, one a beat. A slice with no addresses is deleted. P and Q are always in some slice. */
const MOVES = [
  [['left', P, Q], ['spare']],
  [
    ['right', Q],
    ['left', P],
  ],
  [
    ['right', P, Q],
    ['left', Q],
    ['right', P],
  ],
  [['left', P, Q], ['right']],
  [['spare', P, Q], ['left']],
];

/** A steady trickle, so that every fault finds work to hit: rolling endpoints, a move, and now and then a weight. */
export function pulseOf({ services: { anchor, front } }) {
  let beats = 0;
  return (): Change[] => {
    const endpoints = Array.from({ length: 20 }, (_, index) => beats + index).map((number) => ({
      addresses: [`10.${2 + (beats % 2)}.${(number >> 8) & 255}.${number & 255}`],
    }));
    const slice: Change = {
      verb: 'put',
      cluster: MEMBERS[beats % 2],
      manifest: anchor.slice('pulse', endpoints),
    };
    const weight: Change = {
      verb: 'put',
      cluster: 'hub',
      manifest: front.backend(100 + ((beats * 37) % 900)),
    };
    const move = MOVES[beats % MOVES.length].map(([suffix, ...addresses]): Change => ({
      verb: addresses.length > 0 ? 'put' : 'delete',
      cluster: MEMBERS[0],
      manifest: anchor.slice(suffix, endpointsAt(addresses)),
    }));
    return [slice, ...move, ...(beats++ % 3 === 0 ? [weight] : [])];
  };
}
