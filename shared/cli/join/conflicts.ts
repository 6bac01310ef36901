// The oldest export wins each conflict of the standard API, even one that is new to the fleet.
import { StandardExport } from '../../api/in-member.ts';
import { Member } from '../../api/member.ts';
import { watchedKinds } from '../../runtime/step/step.ts';
import { exportSteps } from '../../steps/export/index.ts';
import { serviceSteps } from '../../steps/service/index.ts';
import { STANDARD } from '../../model/apis.ts';
import { forecast, type Readable, snapshotOf } from '../forecast/forecast.ts';
import { serviceChanges } from '../forecast/service-changes.ts';
import type { Overlay } from '../plan/overlay.ts';

const STEPS = [...exportSteps, ...serviceSteps].filter(({ name }) => name.startsWith(STANDARD.prefix));
const KINDS = Object.groupBy(watchedKinds(STEPS), ({ inMember }) => (inMember ? 'member' : 'hub'));

/** How the cluster's exports would change the services that the fleet already has. */
export async function conflictWarnings(
  { hub, member }: { hub: Readable; member: Readable },
  name: string,
): Promise<string[]> {
  const { found = [], problems } = await forecast(async (rehearse) => {
    if ((await snapshotOf(member, [StandardExport])).objects(StandardExport).length === 0) return [];
    const [now, joiner] = await Promise.all([
      snapshotOf(hub, KINDS.hub ?? []),
      snapshotOf(member, KINDS.member ?? []),
    ]);
    const joined = await rehearse(now, {
      steps: STEPS,
      members: { [name]: joiner },
      startsWith: ({ cluster }) => cluster === name,
      suppose: (overlay) => admit(overlay, name),
    });
    return serviceChanges(now, joined);
  });
  return [
    ...found.map(
      ({ title, effects }) =>
        `the export of ${title} in ${name} is older than the fleet's and wins, so the service would ${effects.join('; ')}. ` +
        `To keep it as it is, delete that ServiceExport in ${name} and create it again`,
    ),
    ...problems.map(
      (problem) => `it is not known how the exports of ${name} would change the fleet's services: ${problem}`,
    ),
  ];
}

/** Makes it a Member whose server has been confirmed. */
async function admit(hub: Overlay, name: string): Promise<void> {
  const { metadata } =
    (await hub.get(Member, { namespace: '', name })) ??
    (await hub.create(Member, { metadata: { namespace: '', name }, spec: { server: '', auth: {} } }));
  await hub.setStatus(Member, metadata, { confirmedGeneration: metadata.generation });
}
