import { Service, StandardImport } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { definedOnly } from '../../api/values.ts';
import { STANDARD } from '../../model/apis.ts';
import { isDerived, isOurs } from '../../model/standard-marks.ts';
import { AGAIN } from '../../runtime/step/outcome.ts';
import { type Action, create, type Plan, planOf, remove, REPLAN, signed } from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { askHub } from '../common/per-member.ts';
import { removeAll, removeSurplus } from '../common/placement.ts';
import { releaseImport } from '../common/release-import.ts';
import { planClusterSetIp } from './cluster-set-ip.ts';
import { desiredImport } from './desired.ts';
import type { Observed } from './observe.ts';
import { type Subject, writeImport } from './report.ts';

const kind = StandardImport;

export function plan(observed: Observed, { now }: Pass): Plan {
  const { cluster, name, hasNamespace, serviceImport, record, pruned } = observed;
  const merged = hasNamespace ? observed.merged : undefined;
  const derived = observed.services.filter((service) => isDerived(service, name, serviceImport));
  const underived = derived.flatMap((service) => remove(Service, service));

  // If the service does end meanwhile, no event of ours follows.
  if (observed.isAwaited) return planOf([], AGAIN);

  if (!serviceImport) {
    if (!merged) return planOf([[...underived, ...removeAll(record)]]);
    const { spec, labels, annotations } = desiredImport(name, merged);
    // A derived Service that outlived its import gives the new one the same name and addresses.
    const kept = { [ANNOTATION.derivedService]: derived[0]?.metadata.name };
    const changes = {
      spec,
      labels: definedOnly(labels),
      annotations: definedOnly({ ...kept, ...annotations }),
    };
    return planOf([signed(create(kind, name, changes))], REPLAN);
  }

  const asking =
    merged && observed.needsCopies
      ? [...askHub(STANDARD, record, cluster, { kind, object: serviceImport }), ...removeSurplus(record)]
      : removeAll(record);
  const andAsk = (planned: Plan): Plan => {
    const [first = [], ...later] = planned.stages;
    return { ...planned, stages: planOf([[...asking, ...first], ...later]).stages };
  };
  if (isDeleting(serviceImport) || !hasNamespace) return planOf([asking]);

  if (isOurs(serviceImport)) {
    if (!merged) return planOf([[...underived, ...asking], remove(kind, serviceImport)]);
    const subject = { serviceImport, desired: desiredImport(name, merged, serviceImport), merged, pruned };
    return andAsk(
      merged.type === 'Headless'
        ? planHeadless(subject, underived, now)
        : planClusterSetIp(subject, observed.services, derived, now),
    );
  }

  // Written by hand or by another system: it is served as it is, and never deleted.
  const { spec } = serviceImport;
  if (spec?.type !== 'ClusterSetIP') {
    const names = derived.map(({ metadata }) => metadata.name);
    return andAsk(planOf([...releaseImport(serviceImport, names, now), underived]));
  }
  const subject = {
    serviceImport,
    desired: { spec, labels: {}, annotations: {} },
    merged: undefined,
    pruned,
  };
  return andAsk(planClusterSetIp(subject, observed.services, derived, now));
}

function planHeadless(subject: Subject, underived: Action[], now: Date): Plan {
  const { serviceImport, desired } = subject;
  const annotations = {
    [ANNOTATION.derivedService]: undefined,
    [ANNOTATION.currentDerived]: undefined,
    ...desired.annotations,
  };
  const message = `Service ${fullName(serviceImport.metadata)} is imported as a headless service.`;
  const ready = { status: 'True', reason: 'Ready', message } as const;
  const [spec, status] = writeImport(
    { ...subject, desired: { ...desired, annotations } },
    { ips: [] },
    ready,
    now,
  );
  return planOf([spec, [...underived, ...status]]);
}
