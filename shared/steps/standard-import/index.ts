// One service of the standard API as one member imports it: its ServiceImport, its derived Service and its slices.
import type { Step } from '../../runtime/step/step.ts';
import { alsoForSlices, importerPhase } from '../common/slices/importer.ts';
import { importerMirror } from '../common/slices/mirror.ts';
import { broadcast, dependency, owned, selecting } from '../../runtime/step/watch.ts';
import { LocalNamespace, Service, StandardImport } from '../../api/in-member.ts';
import { ClusterSetService } from '../../api/multicluster.ts';
import { fullName } from '../../api/object.ts';
import { InternalServiceImport } from '../../api/records.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import { STANDARD } from '../../model/apis.ts';
import { inMember } from '../common/per-member.ts';
import { PLACE, placeWatch } from '../common/place.ts';
import { NAMING_A_SERVICE } from '../common/policies.ts';
import { endpointsRefusal } from '../common/refusal.ts';
import { importedService } from '../../model/records.ts';
import { derivedNameOf, importBehind, isMoved, isOurs } from '../../model/standard-marks.ts';
import { exporterPlacesIn, rulesIn, sharingIn } from '../../model/summary.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';

export const standardImportStep: Step = {
  name: 'standard-import',
  perMember: true,
  watches: [
    // Every member that has the namespace imports, without asking.
    broadcast(ClusterSetService, {
      wherever: LocalNamespace,
      key: (summary) => (summary.status?.clusters?.length ? STANDARD.serviceOf(summary) : undefined),
      dependsOn: (summary) => [STANDARD.serviceOf(summary).namespace],
      // A cluster that the policies refuse has nothing of the service, so nothing else wakes it when they stop.
      alsoOn: (summary) => (rulesIn(summary).length > 0 ? [PLACE] : []),
      changesWhen: (summary) => [
        summary.status,
        sharingIn(summary),
        Object.entries(exporterPlacesIn(summary)).flatMap(([cluster, { selectedBy }]) =>
          selectedBy ? [cluster, selectedBy] : [],
        ),
      ],
    }),
    dependency(LocalNamespace, { provides: ({ metadata }) => [metadata.name] }),
    owned(StandardImport, {
      key: ({ metadata }) => metadata,
      dependsOn: (object) => [fullName({ ...object.metadata, name: derivedNameOf(object) }), PLACE],
      changesWhen: (object) => endpointsRefusal(object),
      isForeign: (object) => !isOurs(object) || isMoved(object),
      ownedFields: ({ metadata, spec }) => [metadata.labels, metadata.annotations, spec],
    }),
    owned(Service, {
      key: importBehind,
      // A user's Service may hold the name that an import waits for.
      provides: ({ metadata }) => [fullName(metadata)],
      ownedFields: (service) => {
        const { metadata, spec } = service;
        return importBehind(service) && [metadata.labels, metadata.ownerReferences, spec];
      },
      wakesWhenCreated: () => true,
    }),
    placeWatch,
    selecting(SharingPolicy, NAMING_A_SERVICE),
    owned(InternalServiceImport, {
      key: (record) => (STANDARD.owns(record) ? importedService(record) : undefined),
    }),
  ],
  mirror: importerMirror(STANDARD),
  ...inMember({ observe: alsoForSlices(STANDARD, observe), plan }),
  andThen: importerPhase(STANDARD),
};
