// The importer's pass: it makes one member's slices of a service match its view, from the hub's records alone.
import { EndpointSlice } from '../../../api/in-member.ts';
import { IMPORTER_PREFIX, isShortName, PLACE_PREFIX } from '../../../api/names.ts';
import type { Api } from '../../../model/apis.ts';
import { formatPlace } from '../../../model/routing/place.ts';
import { copyImportersOf, directImportersOf, NO_VIEW } from '../../../model/summary.ts';
import { AGAIN } from '../../../runtime/step/outcome.ts';
import { type Action, annotate, type Plan, planOf } from '../../../runtime/step/plan.ts';
import type { Key } from '../../../runtime/step/key.ts';
import type { Pass, Phase, World } from '../../../runtime/step/step.ts';
import { noteKept } from '../kept.ts';
import { inMember, type Site } from '../per-member.ts';
import { isRefusalOf, tellOfEndpoints } from '../refusal.ts';
import { observe, type Observed, readAhead } from './observe.ts';
import { changesOf, planSlices } from './plan.ts';

/** For the phase before it, whose time then serves both. */
export function alsoForSlices<Observed>(
  api: Api,
  first: (world: World, site: Site, key: Key) => Promise<Observed>,
): typeof first {
  return (world, site, key) => {
    if (isServiceKey(key)) readAhead(api, world, site, key);
    return first(world, site, key);
  };
}

const isServiceKey = ({ kind, name }: Key): boolean => kind === undefined && isShortName(name);

export function importerPhase(api: Api): Phase {
  return inMember({
    observe: (world, site, key) =>
      isServiceKey(key) ? observe(api, world, site, key) : Promise.resolve(undefined),
    plan,
  });
}

function plan(observed: Observed, { now }: Pass): Plan {
  const { api, importer, summary, view, isDirect, isComplete, requester, pairs, place } = observed;
  const changes = changesOf(observed);
  const planned = planSlices(observed, changes, now);
  const noted = directImportersOf(summary).get(importer);
  const note = (revision: string): Action[] =>
    summary
      ? annotate(api.summary, summary, {
          [IMPORTER_PREFIX + importer]: isDirect ? revision : undefined,
          // The service step notes it for an importer that gets copies on the hub.
          ...(!copyImportersOf(summary).includes(importer) || isDirect
            ? { [PLACE_PREFIX + importer]: isDirect ? formatPlace(place) : undefined }
            : {}),
        })
      : [];
  // Halfway to a new view it no longer has the old one, which may come back.
  const isLeavingView = isDirect && (noted ?? view.revision) !== view.revision && planned.stages.length > 0;
  const kept = pairs.flatMap((pair) => pair.kept ?? []);
  const isBehind = changes.some(({ pair, isHeld }) => (isHeld === true || pair.isWaiting) && !pair.kept);
  const tell = (message: string | undefined): Action[] =>
    requester ? tellOfEndpoints(requester.kind, requester.object, message, now) : [];
  // Last, because `drain` and `undrain` take it for proof that the slices are there.
  const applied = isComplete && !isBehind ? view.revision : isLeavingView ? NO_VIEW : (noted ?? '');
  const stages = [isLeavingView ? note(NO_VIEW) : [], ...planned.stages];
  return {
    ...(planned.outcome.type === 'replan'
      ? planOf(stages, planned.outcome)
      : planOf(
          [...stages, [...note(applied), ...noteKept(kept, now), ...tell(undefined)]],
          // If the pods return before the summary changes, no event takes back what was added for them.
          observed.waiting ?? (isBehind || kept.length > 0 || observed.spillsTo ? AGAIN : planned.outcome),
        )),
    // A slice that is refused must not keep a new importer from being known, and so from later changes.
    ifFailed: (failure, failed) => [
      isRefusalOf(EndpointSlice, failure, failed)
        ? tell(`This cluster refused one of the service's EndpointSlices: ${failure.message}`)
        : [],
      ...(planned.ifFailed?.(failure, failed) ?? []),
      noted === undefined && failed.type !== 'annotate' ? note(NO_VIEW) : [],
    ],
  };
}
