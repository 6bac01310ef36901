// What happens to the visitor as a whole: it is lost until it expires, and it leaves and joins again.
import { clientConfig } from '../../../infra/local/clusters.ts';
import { joinCluster } from '../../../shared/cli/join/join.ts';
import { VISITOR } from '../members.ts';
import type { Users } from '../users.ts';
import { nudgeUntil } from '../settle.ts';
import { waitFor, within } from '../wait.ts';
import { type Blow, clusterNamed } from './blows.ts';

export const loseVisitor = (whileGone = () => within(1500, () => false)): Blow => ({
  name: `cut ${VISITOR} off until it expires`,
  target: VISITOR,
  bites: ['expiries'],
  async strike(rig) {
    const { proxy, interceptors } = clusterNamed(rig, VISITOR);
    const refuse = () => ({ status: 503 });
    interceptors.add(refuse);
    for (const watch of proxy.watches()) watch.drop();
    try {
      if (!(await nudgeUntil(rig, () => rig.oracle.state.roster.of(VISITOR).isExpired))) return;
      rig.journal.count(this.bites[0]);
      await whileGone();
    } finally {
      interceptors.delete(refuse);
    }
  },
});

export const rejoinVisitor = (users: Users, whileGone?): Blow => ({
  name: `have ${VISITOR} leave, and join again`,
  target: 'hub',
  bites: ['leaves and joins'],
  strike(rig) {
    const { fleet, oracle, journal } = rig;
    return users.keepOffHub(async () => {
      const manifest = users.hubManifests().find(({ kind }) => kind === 'Member');
      const stored = () => oracle.state.get('hub', 'Member', VISITOR);
      // With no finalizer yet, as after a restore, its going would be no leave.
      if (!(await nudgeUntil(rig, () => stored().metadata.finalizers?.length))) return;
      await users.repair({ verb: 'delete', cluster: 'hub', manifest });
      await waitFor(`${VISITOR} to leave`, () => nudgeUntil(rig, () => !stored()));
      journal.note(`${VISITOR} has left`);
      await whileGone?.();
      await joinCluster({
        name: VISITOR,
        hub: clientConfig(fleet.hub, 'admin'),
        member: clientConfig(clusterNamed(rig, VISITOR).cluster, 'admin'),
        publicIPs: {},
        timeoutMs: 0,
      });
      await rig.witness.caughtUp();
      await users.repair({ verb: 'put', cluster: 'hub', manifest });
      journal.count(this.bites[0]);
    });
  },
});
