// An importer goes by its own Member for where it is, and notes that in each summary for the others.
import { Member } from '../../api/member.ts';
import type { Summary } from '../../model/apis.ts';
import { placeOf } from '../../model/routing/place.ts';
import { summaryFor } from '../../model/sharing/scope.ts';
import { criteriaIn } from '../../model/summary.ts';
import { view, type View } from '../../model/view.ts';
import { dependency } from '../../runtime/step/watch.ts';

/** The subject that `placeWatch` provides. */
export const PLACE = 'place of the cluster';

export const placeWatch = dependency(Member, {
  provides: ({ metadata, spec }) => (spec.network || Object.keys(metadata.labels).length > 0 ? [PLACE] : []),
  changesWhen: ({ metadata, spec }) => [metadata.labels, spec.network],
});

/** Only what the policies let reach this member. */
export const allowedTo = <S extends Summary | undefined>(member: Member, summary: S): S =>
  summaryFor(summary, placeOf(member, criteriaIn(summary)));

export const viewFrom = (member: Member, summary: Summary | undefined): View =>
  view(summary, member.metadata.name, { place: placeOf(member, criteriaIn(summary)) });
