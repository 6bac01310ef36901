// One service of the standard API as one member imports it: its ServiceImport, its derived Service and its record on the hub.
import { statesOf } from '../../api/conditions.ts';
import { LocalNamespace, Service, StandardImport } from '../../api/in-member.ts';
import { ClusterSetService } from '../../api/multicluster.ts';
import { fullName } from '../../api/object.ts';
import { InternalServiceImport } from '../../api/records.ts';
import { watch } from '../../runtime/step/step.ts';
import { STANDARD } from '../../model/apis.ts';
import { perMemberStep } from '../common/per-member.ts';
import { importedService } from '../../model/records.ts';
import { derivedNameOf, importBehind, isOurs } from '../../model/standard-marks.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';

export const standardImportStep = perMemberStep({
  name: 'standard-import',
  watches: [
    // Every member that has the namespace imports, without asking.
    watch({
      kind: ClusterSetService,
      whereverThereIs: LocalNamespace,
      key: (summary) => STANDARD.serviceOf(summary),
      follows: (summary) => [STANDARD.serviceOf(summary).namespace],
      matters: ({ status }) => status,
    }),
    watch({ kind: LocalNamespace, announces: ({ metadata }) => metadata.name }),
    watch({
      kind: StandardImport,
      key: ({ metadata }) => metadata,
      follows: (object) => [fullName({ ...object.metadata, name: derivedNameOf(object) })],
      // Another system may write its own import's status, and answering each such write would never end.
      written: (object) => {
        const { metadata, spec, status } = object;
        return [
          metadata.labels,
          metadata.annotations,
          spec,
          isOurs(object) && [status?.clusters, statesOf(object)],
        ];
      },
      isMade: true,
    }),
    watch({
      kind: Service,
      key: importBehind,
      // A user's Service may hold the name that an import waits for.
      announces: ({ metadata }) => fullName(metadata),
      matters: (service) => importBehind(service) && service.status,
      written: (service) => {
        const { metadata, spec } = service;
        return importBehind(service) && [metadata.labels, metadata.ownerReferences, spec];
      },
      isMade: true,
    }),
    watch({
      kind: InternalServiceImport,
      key: (record) => (STANDARD.owns(record) ? importedService(record) : undefined),
      matters: ({ metadata }) => metadata.finalizers,
      written: ({ metadata }) => metadata.generation,
      isMade: true,
    }),
  ],
  observe,
  plan,
});
