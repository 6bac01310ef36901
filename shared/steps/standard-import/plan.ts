import { Service, StandardImport } from '../../api/in-member.ts';
import { ClusterSetService } from '../../api/multicluster.ts';
import { ANNOTATION, REFUSAL_PREFIX } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { definedOnly } from '../../api/values.ts';
import { STANDARD } from '../../model/apis.ts';
import { isDerived, isOurs } from '../../model/standard-marks.ts';
import { listedClusters } from '../../model/summary.ts';
import { worstOf } from '../../runtime/step/outcome.ts';
import {
  type Action,
  annotate,
  create,
  type Plan,
  planOf,
  remove,
  REPLAN,
  signed,
} from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { noteKept, outcomeOfKept } from '../common/kept.ts';
import { askHub } from '../common/per-member.ts';
import { removeAll, removeSurplus } from '../common/placement.ts';
import { isRefusalOf } from '../common/refusal.ts';
import { releaseImport } from '../common/release-import.ts';
import { clustersWhileKept, portsWhileKept } from '../common/summary-behind.ts';
import { planClusterSetIp } from './cluster-set-ip.ts';
import { type DesiredImport, desiredImport } from './desired.ts';
import type { Observed } from './observe.ts';
import { reportRefusal, type Subject, writeImport } from './report.ts';

const kind = StandardImport;
/** Those of a few hundred importers fit in a summary's annotations. */
const MAX_REFUSAL = 500;

export function plan(observed: Observed, { now }: Pass): Plan {
  const { cluster, summary, serviceImport, kept } = observed;
  const planned = planImport(observed, now);
  const noteRefusal = (message: string | undefined): Action[] =>
    summary
      ? annotate(ClusterSetService, summary, {
          [REFUSAL_PREFIX + cluster]: message?.slice(0, MAX_REFUSAL).toWellFormed(),
        })
      : [];
  const last = [...noteKept(kept, now), ...noteRefusal(undefined)];
  return {
    ...(planned.outcome.type === 'replan'
      ? planned
      : planOf([...planned.stages, last], worstOf([planned.outcome, outcomeOfKept(kept)]))),
    ifFailed(failure, failed) {
      const own = planned.ifFailed?.(failure, failed) ?? [];
      const isRefused = [kind, Service].some((one) => isRefusalOf(one, failure, failed));
      if (own.length > 0 || !isRefused) return own;
      // With no import to say it on, the exports do.
      return [
        serviceImport ? reportRefusal(serviceImport, failure.message, now) : noteRefusal(failure.message),
      ];
    },
  };
}

function planImport(observed: Observed, now: Date): Plan {
  const { cluster, name, hasNamespace, serviceImport, record, pruned, kept } = observed;
  if (observed.waiting) return planOf([], observed.waiting);
  const merged = hasNamespace ? observed.merged : undefined;
  const derived = observed.services.filter((service) => isDerived(service, name, serviceImport));
  const underived = derived.flatMap((service) => remove(Service, service));

  if (!serviceImport) {
    if (!merged) return planOf([[...underived, ...removeAll(record)]]);
    const { spec, labels, annotations } = desiredImport(name, merged);
    // A derived Service that outlived its import gives the new one the same name and addresses.
    const chosen = { [ANNOTATION.derivedService]: derived[0]?.metadata.name };
    const changes = {
      spec: { ...spec, ips: spec.type === 'Headless' ? undefined : observed.formerIps },
      labels: definedOnly(labels),
      annotations: definedOnly({ ...chosen, ...annotations }),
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
  const serve = (desired: DesiredImport, clusters: string[] | undefined): Plan => {
    const subject = { serviceImport, desired, clusters, pruned, kept, view: observed.view };
    return andAsk(
      desired.spec.type === 'Headless'
        ? planHeadless(subject, underived, now)
        : planClusterSetIp(subject, observed.services, derived, now),
    );
  };
  const { spec } = serviceImport;
  const asItIs = spec && { spec, labels: {}, annotations: {} };

  if (isOurs(serviceImport)) {
    const given = listedClusters({ status: merged });
    if (asItIs && kept.length > 0) {
      const ports = portsWhileKept(asItIs.spec.ports, { clusters: given, ports: merged?.ports ?? [] }, kept);
      return serve(
        { ...asItIs, spec: { ...asItIs.spec, ports } },
        clustersWhileKept(listedClusters(serviceImport), given, kept),
      );
    }
    return merged
      ? serve(desiredImport(name, merged, serviceImport), given)
      : planOf([[...underived, ...asking], remove(kind, serviceImport)]);
  }

  // Written by hand or by another system: it is served as it is, and never deleted.
  if (asItIs?.spec.type === 'ClusterSetIP') return serve(asItIs, undefined);
  const names = derived.map(({ metadata }) => metadata.name);
  return andAsk(planOf([...releaseImport(serviceImport, names, now), underived]));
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
  return planOf([spec, underived, status]);
}
