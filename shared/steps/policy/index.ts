// The status of every SharingPolicy. They share one key, so that a pass lists the hub once however many there are.
import { Namespace } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { clusterOf } from '../../api/names.ts';
import type { Kind, KubeObject, ObjectName } from '../../api/object.ts';
import { InternalServiceExport, InternalServiceImport } from '../../api/records.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import { serviceOfBackend, TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { apiOf, APIS } from '../../model/apis.ts';
import { exportedService, importedService } from '../../model/records.ts';
import { isNotAllowed, lastPoliciesOf } from '../../model/sharing/allowed.ts';
import { listedClusters, rulesIn } from '../../model/summary.ts';
import type { Step } from '../../runtime/step/step.ts';
import { dependency, listed, primary, type Watch } from '../../runtime/step/watch.ts';
import { isHeld, mayImport, observe, type Observed } from './observe.ts';
import { plan } from './plan.ts';

const ALL_POLICIES = { namespace: 'sharingpolicies', name: 'all' };

// The other subjects are the names of namespaces, which neither of these can be.
const ANY_POLICY = 'any policy';
const ANY_NAMESPACE = '*';

/** Objects that matter only to a policy that may name their service. */
function ofService<T extends KubeObject>(
  kind: Kind<T>,
  serviceOf: (object: T) => ObjectName | undefined,
  changesWhen: (object: T) => unknown,
): Watch {
  return dependency(kind, {
    provides(object) {
      const service = serviceOf(object);
      return service ? [service.namespace, ANY_NAMESPACE] : [];
    },
    changesWhen: (object) => [serviceOf(object), changesWhen(object)],
  });
}

export const policyStep: Step<Observed | undefined> = {
  name: 'policy',
  watches: [
    primary(SharingPolicy, {
      key: () => ALL_POLICIES,
      dependsOn: ({ spec }) => [
        ANY_POLICY,
        ...new Set(spec.namespaces.map((one) => (one.includes('*') ? ANY_NAMESPACE : one))),
      ],
      changesWhen: ({ metadata }) => metadata.generation,
    }),
    dependency(Member, {
      provides: () => [ANY_POLICY],
      changesWhen: (member) => [member.metadata.labels, mayImport(member)],
    }),
    dependency(Namespace, {
      provides: ({ metadata }) => (clusterOf(metadata.name) ? [ANY_POLICY] : []),
      changesWhen: ({ metadata }) => metadata.labels,
    }),
    ofService(InternalServiceExport, exportedService, (record) => [
      apiOf(record).prefix,
      record.spec?.serviceReference.clusterId,
      isHeld(record) && [isNotAllowed(record), lastPoliciesOf(record)],
    ]),
    ofService(InternalServiceImport, importedService, (record) => [
      apiOf(record).prefix,
      record.spec.serviceImportReference.clusterId,
    ]),
    ofService(TrafficManagerBackend, serviceOfBackend, () => undefined),
    ...APIS.map((api) =>
      dependency(api.summary, {
        // A policy that has stopped naming a namespace still waits for its summaries.
        provides: (summary) => [
          rulesIn(summary).length > 0 ? ANY_POLICY : api.serviceOf(summary).namespace,
          ANY_NAMESPACE,
        ],
        changesWhen: (summary) => [
          listedClusters(summary).length > 0,
          rulesIn(summary).map(({ revision }) => revision),
        ],
      }),
    ),
  ].map(listed),
  observe,
  plan,
};
