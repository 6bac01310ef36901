// The standard API's ServiceExport. It needs no finalizer: a record whose export has gone is removed.
import { conditionOf, type Finding } from '../../api/conditions.ts';
import { type Service, StandardExport } from '../../api/in-member.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { ADDRESSES_REFUSED } from '../../model/address-ranges.ts';
import { STANDARD } from '../../model/apis.ts';
import { describeProblem, type Judgement, judgeExport } from '../../model/exportable.ts';
import { ALLOWED } from '../../model/sharing/allowed.ts';
import { type Action, type Note, type Plan, planOf } from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { liveOne, removeAll, removeSurplus } from '../common/placement.ts';
import { ENDPOINTS_REFUSED, endpointsRefusal } from '../common/refusal.ts';
import type { ExportApi } from './export-api.ts';
import type { Observed } from './observe.ts';
import { ifNotWithdrawn, publish } from './publish.ts';
import { tellExport } from './status.ts';

type Findings = Record<'Valid' | 'Ready' | 'Conflict' | typeof ALLOWED, Finding | undefined>;

const failed = (message: string): Finding => ({ status: 'False', reason: 'Failed', message });

function plan(observed: Observed<StandardExport>, pass: Pass): Plan {
  const { serviceExport, record } = observed;
  if (!serviceExport || isDeleting(serviceExport)) return planOf([removeAll(record)]);
  const judgement = judgeExport(STANDARD, serviceExport, observed.service);
  const { service, refusal } = judgement;
  if (!refusal) return planExport({ ...observed, service, serviceExport }, judgement, pass);

  const reason = refusal.reason === 'ExternalName' ? 'InvalidServiceType' : 'NoService';
  const Valid = { status: 'False', reason, message: describeProblem(refusal) } as const;
  const tellWhy = (message: string): Action[] =>
    tell(serviceExport, { Valid, Ready: failed(message), Conflict: undefined, Allowed: undefined }, pass);
  return { ...planOf([removeAll(record), tellWhy(Valid.message)]), ifFailed: ifNotWithdrawn(tellWhy) };
}

function planExport(
  observed: Observed<StandardExport> & { service: Service; serviceExport: StandardExport },
  { weight: asked, weightProblem, metadataProblems, annotationProblems }: Judgement,
  pass: Pass,
): Plan {
  const { serviceExport, record } = observed;
  const name = fullName(observed.name);
  const Valid = { status: 'True', reason: 'Valid', message: `Service ${name} is valid for export.` } as const;
  const tellFailure = (cause: string, Conflict?: Finding): Action[] => {
    const Ready = failed(`Service ${name} could not be exported: ${cause}`);
    return tell(
      serviceExport,
      { Valid, Ready, Conflict, Allowed: conditionOf(serviceExport, ALLOWED) },
      pass,
    );
  };
  if (!observed.keepsAdditions)
    return planOf([tellFailure("the hub's CRDs cannot hold this API's exports. Install Fleetwire's.")]);

  const weight = asked ?? liveOne(record)?.spec?.weight;
  const publication = publish(observed, weight, pass);
  const Allowed = publication.allowance;
  const barred = Allowed?.status === 'False' ? Allowed : undefined;
  // An export that reaches nobody is in conflict with nobody.
  const Conflict = barred ? undefined : (publication.verdict ?? publication.previous);
  const mistakes = [
    ...[...(weightProblem ? [weightProblem.message] : []), ...metadataProblems].map(failed),
    ...annotationProblems,
    ...[conditionOf(serviceExport, ADDRESSES_REFUSED) ?? []].flat(),
  ];
  const refusal = publication.refusal ?? endpointsRefusal(serviceExport);
  const Ready =
    barred ?? (refusal ? failed(refusal) : readiness(name, Conflict, mistakes, publication.remark));
  return {
    ...planOf(
      [
        publication.written,
        [...tell(serviceExport, { Valid, Ready, Conflict, Allowed }, pass), ...removeSurplus(record)],
        publication.samples,
      ],
      publication.outcome,
    ),
    ifFailed: publication.ifRefused((cause) => tellFailure(cause, publication.previous)),
  };
}

function readiness(
  name: string,
  verdict: Finding | undefined,
  mistakes: readonly Pick<Finding, 'reason' | 'message'>[],
  remark: string | undefined,
): Finding {
  if (mistakes[0]) {
    const message = [...mistakes.map((one) => one.message), `The rest of service ${name} is exported.`].join(
      ' ',
    );
    return { status: 'False', reason: mistakes[0].reason, message };
  }
  if (!verdict) return { status: 'False', reason: 'Pending', message: `Service ${name} waits for the hub.` };
  if (verdict.status === 'Unknown') return failed(verdict.message);
  const message = [`Service ${name} is exported.`, remark].filter(Boolean).join(' ');
  return { status: 'True', reason: 'Exported', message };
}

function tell(serviceExport: StandardExport, findings: Findings, { now }: Pass): Action[] {
  const { Valid, Ready, Conflict } = findings;
  const [type, trouble] =
    Valid?.status === 'False'
      ? ['Valid', Valid]
      : Ready?.status === 'False' && Ready.reason !== 'Pending'
        ? ['Ready', Ready]
        : ['Conflict', Conflict?.status === 'True' ? Conflict : undefined];
  const isNews = trouble && trouble.reason !== conditionOf(serviceExport, type)?.reason;
  const notes: Note[] = isNews
    ? [
        {
          from: 'serviceexport-controller',
          type: 'Warning',
          reason: trouble.reason,
          message: trouble.message,
        },
      ]
    : [];
  const all = { ...findings, ...(Valid?.status === 'False' && { [ENDPOINTS_REFUSED]: undefined }) };
  return tellExport(StandardExport, serviceExport, all, { notes, now });
}

export const standardExportApi: ExportApi<StandardExport> = {
  api: STANDARD,
  kind: StandardExport,
  plan,
};
