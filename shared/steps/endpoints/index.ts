// One service's slices in one exporter: their records on the hub, and every importer's slices of them.
import type { HasConditions } from '../../api/conditions.ts';
import { EndpointSlice } from '../../api/in-member.ts';
import { isActive, Member } from '../../api/member.ts';
import { ANNOTATION } from '../../api/names.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import { digestOfRanges } from '../../model/address-ranges.ts';
import { type Api, APIS } from '../../model/apis.ts';
import { exportKindOf, isExporting } from '../../model/exportable.ts';
import { serviceNamed } from '../../model/records.ts';
import { readyInRecord, type RecordContent, recordContentOf } from '../../model/slice-content.ts';
import { formatRevision, ownerOfSlice, type SourceRevision } from '../../model/slice-marks.ts';
import type { Mirror } from '../../runtime/step/mirror.ts';
import type { Step } from '../../runtime/step/step.ts';
import { inMember } from '../common/per-member.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';

/** A record that the reference's CRDs have pruned differs in content, and is in step by its revision and addresses. */
const versionsOf = (content: RecordContent, revision: SourceRevision): unknown[] => [
  [content.endpoints, content.otherEndpoints, content.sourceAddressType, content.ports],
  [formatRevision(revision), readyInRecord(content)],
];

const EXPORTED = 'exported';

function mirrorOf(api: Api): Mirror<EndpointSlice, EndpointSliceExport, HasConditions, Member> {
  return {
    source: {
      kind: EndpointSlice,
      describe(slice) {
        const service = ownerOfSlice(slice);
        const content = service && recordContentOf(api, slice);
        if (!content) return undefined;
        const versions = versionsOf(content, slice.metadata);
        return { service, versions, changesWhen: [slice.metadata.uid, versions[0]], group: EXPORTED };
      },
    },
    copy: {
      kind: EndpointSliceExport,
      describe(record) {
        const { spec } = record;
        const service = api.owns(record) ? serviceNamed(spec.ownerServiceReference) : undefined;
        return (
          service && {
            service,
            source: spec.endpointSliceReference,
            versions: versionsOf(spec, spec.endpointSliceReference),
            ownedFields: spec,
            addresses: readyInRecord(spec),
            form: record.metadata.annotations[ANNOTATION.addressRanges],
          }
        );
      },
    },
    gate: {
      kind: exportKindOf(api),
      describe: (serviceExport) => ({
        service: serviceExport.metadata,
        admissions: isExporting(api, serviceExport) ? [{ groups: [EXPORTED] }] : [],
      }),
    },
    member: {
      kind: Member,
      describe: (member) =>
        isActive(member) ? { form: digestOfRanges(member.spec.addressRanges) } : undefined,
    },
  };
}

export const endpointsSteps: Step[] = APIS.map((api) => ({
  name: `${api.prefix}endpoints`,
  perMember: true,
  watches: [],
  mirror: mirrorOf(api),
  ...inMember({ observe: (world, site, key) => observe(api, world, site, key), plan }),
}));
