import { conditionOf } from '../../api/conditions.ts';
import { LocalServiceImport, MultiClusterService, Service } from '../../api/in-member.ts';
import { ANNOTATION, FINALIZER } from '../../api/names.ts';
import {
  apiVersionOf,
  controllerOf,
  fullName,
  hasFinalizer,
  isDeleting,
  type OwnerReference,
} from '../../api/object.ts';
import type { ServiceImport } from '../../api/services.ts';
import { FLEET } from '../../model/apis.ts';
import { isRequest } from '../../model/fleet-marks.ts';
import { lastVerdictOf } from '../../model/records.ts';
import { AGAIN, isRefusal } from '../../runtime/step/outcome.ts';
import {
  type Action,
  create,
  ensure,
  ensureStatus,
  type Plan,
  planOf,
  remove,
  REPLAN,
  signed,
} from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { noteKept, outcomeOfKept } from '../common/kept.ts';
import { askHub } from '../common/per-member.ts';
import { liveOne, removeAll, removeSurplus } from '../common/placement.ts';
import { type Answer, localStatus } from './answer.ts';
import type { Observed, Request } from './observe.ts';
import { holdRequest, keep, reportUnknown, type RequestActions, serve, turnAway } from './request.ts';

const kind = LocalServiceImport;
const held = (isHeld: boolean): Record<string, boolean> => ({ [FINALIZER.serviceImport]: isHeld });

/** The ServiceImport's controller while it asks for the service, and then the oldest that does. */
function chooseHolder({ requests, serviceImport }: Observed): Request | undefined {
  const controller = serviceImport && controllerOf(serviceImport);
  if (controller && !isRequest(controller)) return undefined;
  const live = requests.filter(({ object }) => !isDeleting(object) && object.spec.serviceImport);
  return live.find(({ object }) => object.metadata.uid === controller?.uid) ?? live[0];
}

function ownedBy({ object: { metadata } }: Request, serviceImport?: ServiceImport): OwnerReference[] {
  const owners = serviceImport?.metadata.ownerReferences ?? [];
  if (owners.some(({ uid, controller }) => controller && uid === metadata.uid)) return owners;
  const { name, uid } = metadata;
  const owner = {
    apiVersion: apiVersionOf(MultiClusterService),
    kind: MultiClusterService.kind,
    name,
    uid,
    controller: true,
  };
  return [...owners.filter((other) => !other.controller && other.uid !== uid), owner];
}

export function plan(observed: Observed, pass: Pass): Plan {
  const holder = chooseHolder(observed);
  const planned = planImport(observed, holder, pass);
  return {
    ...planned,
    ifFailed: (failure, failed) =>
      holder && isRefusal(failure) && servesHolder(failed)
        ? planRefusal(observed, holder, failure.message, pass)
        : [],
  };
}

/** The other writes come with or after the report, and telling of their failure would undo that report at each pass. */
function servesHolder(action: Action): boolean {
  return action.type !== 'delete' && 'target' in action && action.target.kind !== MultiClusterService;
}

/** Those that are being deleted still go: one of them may hold the quota that the holder needs. */
function planRefusal({ requests }: Observed, holder: Request, cause: string, { now }: Pass): Action[][] {
  const leaving = requests
    .filter(({ object }) => isDeleting(object))
    .map((request) => turnAway(request, '', now));
  const told = reportUnknown(holder, `The import could not be made: ${cause}`, { isServed: true, now });
  return [
    [...told, ...leaving.flatMap(({ withdraw }) => withdraw)],
    leaving.flatMap(({ release }) => release),
  ];
}

function planImport(observed: Observed, holder: Request | undefined, pass: Pass): Plan {
  const { service, serviceImport, record } = observed;
  if (holder && !serviceImport) {
    return planOf(
      [
        observed.answer?.type === 'nothing' ? holdRequest(holder) : keep(holder).hold,
        signed(
          create(kind, service, { finalizers: [FINALIZER.serviceImport], ownerReferences: ownedBy(holder) }),
        ),
      ],
      REPLAN,
    );
  }
  if (
    holder &&
    serviceImport &&
    isDeleting(serviceImport) &&
    hasFinalizer(serviceImport, FINALIZER.serviceImport)
  ) {
    // Someone deleted it while it is still asked for. It serves for as long as it lasts, and is then made again.
    return planOf([ensure(kind, serviceImport, { finalizers: held(false) })], REPLAN);
  }

  const controller = serviceImport && controllerOf(serviceImport);
  const isAbandoned = !holder && !!controller && isRequest(controller);
  const live =
    serviceImport && (holder || !isDeleting(serviceImport)) && !isAbandoned ? serviceImport : undefined;
  const answer: Answer = (live && observed.answer) ?? {
    type: 'nothing',
    why: `ServiceImport ${fullName(service)} is being deleted.`,
  };
  const parts = observed.requests.map((request) => planRequest(request, holder, answer, observed, pass));
  const stage = (name: keyof RequestActions): Action[] => parts.flatMap((part) => part[name]);
  const orphans = observed.orphans.flatMap((orphan) => remove(Service, orphan));

  if (!live) {
    return planOf([
      stage('hold'),
      stage('report'),
      [...stage('withdraw'), ...orphans, ...removeAll(record)],
      serviceImport ? ensure(kind, serviceImport, { finalizers: held(false) }) : [],
      serviceImport ? remove(kind, serviceImport) : [],
      stage('release'),
    ]);
  }

  const status = answer.type === 'served' ? localStatus.parse(answer.status) : {};
  const kept = answer.type === 'served' ? answer.kept : [];
  const isHoldingOn = answer.type === 'awaited' && !!live.status?.clusters?.length;
  return planOf(
    [
      [
        ...stage('hold'),
        ...ensure(kind, live, { finalizers: held(true), ownerReferences: holder && ownedBy(holder, live) }),
      ],
      askHub(
        FLEET,
        record,
        observed.cluster,
        { kind, object: live },
        {
          finalizers: answer.type === 'awaited' ? [FINALIZER.import] : [],
          annotations: { [ANNOTATION.lastVerdict]: verdictToNote(observed, holder, answer) },
        },
      ),
      [...(answer.type === 'awaited' ? [] : ensureStatus(kind, live, status)), ...stage('derive')],
      stage('report'),
      [...stage('withdraw'), ...orphans, ...removeSurplus(record)],
      [...stage('release'), ...noteKept(kept, pass.now)],
    ],
    // If the last export goes before the hub answers, no event of ours follows.
    isHoldingOn ? AGAIN : outcomeOfKept(kept),
  );
}

/** For a record that the hub has lost, so that the cluster which held an exclusive import gets it back. */
function verdictToNote(
  { record, serviceImport }: Observed,
  holder: Request | undefined,
  answer: Answer,
): string | undefined {
  const [stored, isServed] = [liveOne(record), !!serviceImport?.status?.clusters?.length];
  const noted = stored && lastVerdictOf(stored);
  if (noted === 'Refused' || (answer.type === 'nothing' && answer.isHeldElsewhere)) return 'Refused';
  if (isServed)
    return answer.type !== 'nothing' && !stored?.status?.clusters?.length ? 'Accepted' : undefined;
  return !stored && holder && conditionOf(holder.object, 'Valid') ? 'Refused' : undefined;
}

function planRequest(
  request: Request,
  holder: Request | undefined,
  answer: Answer,
  { service, serviceImport, view }: Observed,
  { now }: Pass,
): RequestActions {
  if (!request.object.spec.serviceImport)
    return turnAway(request, 'spec.serviceImport.name is not set. Name the service to import.', now);
  if (request !== holder) {
    const { kind: ownerKind, name } = holder
      ? { kind: MultiClusterService.kind, ...holder.object.metadata }
      : ((serviceImport && controllerOf(serviceImport)) ?? {});
    const why = `ServiceImport ${fullName(service)} is held by ${ownerKind ?? ''} ${name ?? ''}. This one takes over when that is deleted.`;
    return turnAway(request, why, now);
  }
  if (answer.type === 'served') return serve(request, service, { ...answer, view }, now);
  return answer.type === 'awaited' ? keep(request) : turnAway(request, answer.why, now);
}
