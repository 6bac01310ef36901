// The changes that steer traffic: ports that conflict, drains, networks, tiers, policies and routing methods.
import { MEMBERS, VISITOR } from './members.ts';
import { type Change, writerOf } from './writer.ts';

const [FIRST, SECOND, THIRD] = MEMBERS;
const METHODS = ['Weighted', 'Priority', 'Performance', 'Geographic', 'Subnet', 'MultiValue'];

export function featuresOf(seed, catalog) {
  const writer = writerOf(seed, catalog, 'features');
  const { put, stir, exportFrom, editSlice, moveEndpoints, endpointsIn, newEndpoint } = writer;
  const { chance, pick, shuffled } = writer.random;
  const { ports, db, six, near, sealed, routed } = catalog.steered;
  const services = Object.values(catalog.steered);
  const exportersOf = ({ apis }) => Object.keys(apis);

  const setReady = (service, cluster, ready): Change[] =>
    ['a', 'b', 'c'].flatMap((suffix) => {
      const endpoints = endpointsIn(service, cluster, suffix);
      const some = ready && suffix === 'a' && endpoints.length === 0 ? [newEndpoint(service)] : endpoints;
      const changed = some.map((one) => ({ ...one, conditions: { ready } }));
      return changed.length > 0 ? put(cluster, service.slice(suffix, changed)) : [];
    });
  /** The first member's pods never change, so that some traffic always has somewhere to go. */
  const inSome = (among, edit) => () => {
    const service = pick(among);
    return edit(service, pick(exportersOf(service).filter((one) => one !== FIRST || service === six)));
  };
  const editExport = (service, cluster) => {
    const isDrained = service !== ports && !service.lasting.includes(cluster) && chance(0.4);
    const manifest = service.serviceExport(pick(service.apis[cluster]), 1, isDrained);
    return stir(cluster, manifest, { mayGo: !service.lasting.includes(cluster), isEditable: true });
  };
  const toggle = (edit) => {
    let isOn = false;
    return () => edit((isOn = !isOn));
  };
  const policy = (exporters, importers) =>
    put('hub', sealed.policy([FIRST, ...exporters], [FIRST, ...importers]));
  const methods = shuffled(METHODS);
  const nextMethod = () =>
    put('hub', routed.trafficProfile('/', undefined, methods[methods.push(methods.shift()) - 1]));
  const EDITS = [
    inSome(services, editSlice),
    inSome(services, moveEndpoints),
    inSome([six, near], (service, cluster) => setReady(service, cluster, chance(0.4))),
    inSome([six, near], (service, cluster) => setReady(service, cluster, chance(0.4))),
    inSome([six, near, db, routed], editExport),
    inSome([ports, six, near, routed], editExport),
    inSome([ports], (service, cluster) => put(cluster, service.service(cluster, chance(0.6)))),
    toggle((isDrained) => put('hub', catalog.visitor.home(isDrained))),
    toggle((isApart) => put('hub', catalog.visitor.member(isApart ? 'apart' : undefined))),
    () => policy(pick([[], [VISITOR]]), pick([[SECOND], [VISITOR], [SECOND, VISITOR]])),
    nextMethod,
  ];
  const due = [];

  return {
    /** Before any export, as the manual asks of a policy. */
    rules: (): Change[] => [
      ...put('hub', catalog.visitor.member()),
      ...put('hub', catalog.visitor.home(false)),
      ...policy([VISITOR], [SECOND]),
    ],
    /** The first member's exports are the oldest, and so win each conflict. */
    opening: (): Change[] => [
      ...services.flatMap((service) => exportFrom(service, FIRST)),
      ...[FIRST, SECOND, THIRD, VISITOR].flatMap((cluster) =>
        put(cluster, catalog.namespace(catalog.steering)),
      ),
      ...services.flatMap((service) =>
        service.importers
          .filter(() => service.apis[FIRST].includes('fleet'))
          .flatMap((one) => put(one, service.request())),
      ),
      ...nextMethod(),
      ...put('hub', routed.backend(600)),
    ],
    newcomers: (): Change[] =>
      services.flatMap((service) =>
        exportersOf(service)
          .slice(1)
          .flatMap((one) => exportFrom(service, one)),
      ),
    /** Each kind of edit comes once before any comes again. */
    edits: (count): Change[] =>
      Array.from({ length: count }).flatMap(() => {
        if (due.length === 0) due.push(...shuffled(EDITS));
        return due.pop()();
      }),
    /** Whatever the edits left, the others then import pods of the visitor's. */
    exportFromVisitor: (): Change[] => [...put('hub', catalog.visitor.member()), ...exportFrom(db, VISITOR)],
    /** Of the second member, which prefers its own. */
    setNearPods: (ready): Change[] => setReady(near, SECOND, ready),
  };
}
