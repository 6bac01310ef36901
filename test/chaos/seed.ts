// One seed from start to end, in namespaces of its own.
import { callArm, putPublicIp } from '../../infra/local/arm-admin.ts';
import { catalogOf } from './catalog.ts';
import { VISITOR } from './members.ts';
import { tamperWithMessages } from './faults/background.ts';
import { backUpHub } from './faults/hub-loss.ts';
import { loseVisitor, rejoinVisitor } from './faults/membership.ts';
import { featuresOf } from './features.ts';
import { lookAlikes, neighbours, plantInAzure, profileIdOf } from './foreign.ts';
import { RULES, Violation } from './oracle/index.ts';
import { isLive, ownerOf } from './oracle/state.ts';
import { randomFor } from './random.ts';
import type { Rig } from './rig.ts';
import { scriptOf } from './script.ts';
import { nudgeUntil, relayIsBack, settle, rest } from './settle.ts';
import { storm } from './storm.ts';

const UNHEARD_EDITS = 10;
const TAKEN = 'taken';

/** It changes with every fourth seed, since a change takes a restart. */
const importPolicyOf = (seed) => (seed % 8 < 4 ? 'exclusive' : 'shared');

/** Strikes a blow that takes the visitor away, and judges the imports that `isJudged` picks before it returns. */
async function withoutVisitor(rig: Rig, blowOf, isJudged = (_line) => true) {
  const wrongImports = () =>
    rig.oracle
      .unsettled(rig.importPolicy)
      .filter((line) => /(slice|Service) of /.test(line) && isJudged(line));
  let wrong = [`${VISITOR} never went`];
  await blowOf(() => nudgeUntil(rig, () => (wrong = wrongImports()).length === 0)).strike(rig);
  if (wrong.length > 0) throw new Violation(RULES.gone, wrong);
  await relayIsBack(rig);
}

export async function runSeed(rig: Rig, users, seed, isShort) {
  const { fleet, journal, oracle } = rig;
  const catalog = catalogOf(
    seed,
    rig.joined.find(({ metadata }) => metadata.name === VISITOR),
  );
  const [script, features] = [scriptOf(seed, catalog), featuresOf(seed, catalog)];
  const { anchor, front, clash } = catalog.services;
  const settled = () => settle(rig, RULES.settled, () => oracle.unsettled(rig.importPolicy));
  const deleteAll = (owner, isDue = (_object) => true) =>
    users.make(
      randomFor(seed, 'deletes')
        .shuffled([...oracle.state.all()])
        .filter(
          ({ object }) =>
            ownerOf(object) === owner && isLive(object) && object.kind !== 'Namespace' && isDue(object),
        )
        .map(({ cluster, object }) => ({ verb: 'delete', cluster, manifest: object })),
    );

  journal.note(`PHASE set-up, with the ${importPolicyOf(seed)} import policy`);
  if (rig.importPolicy !== importPolicyOf(seed)) {
    rig.importPolicy = importPolicyOf(seed);
    await fleet.functions.stop();
    await rig.start('functions');
  }
  await relayIsBack(rig);
  for (const { publicIps } of Object.values({ ...catalog.services, ...catalog.steered }))
    for (const ip of publicIps) await putPublicIp(fleet, ip);
  await rig.witness.caughtUp();
  await users.make(features.rules());
  await users.make([...script.opening(), ...script.exportClash(), ...features.opening()]);
  await settled();
  await users.make(features.newcomers());
  await settled();
  const backup = await backUpHub(rig, 'the set-up');
  const [agents, ...clashing] = lookAlikes(oracle.state, clash);
  await users.make([agents, ...script.withdrawClash()]);
  await settled();
  const theirProfile = await plantInAzure(rig, front, TAKEN);
  await users.make([
    ...clashing,
    ...neighbours(anchor),
    { verb: 'put', cluster: 'hub', manifest: front.trafficProfile('/', TAKEN) },
  ]);

  journal.note('PHASE faults');
  const pulse = await storm(rig, users, { seed, isShort, catalog, script, features, backup });
  await relayIsBack(rig);
  if (users.pending > 0) throw new Violation(RULES.settled, oracle.unsettled(rig.importPolicy));

  // So that it is the resyncs that must put things right, whatever the storm left.
  journal.note('PHASE every message is dropped');
  let end = tamperWithMessages(rig, randomFor(seed, 'silence'), 1);
  await users.make(
    [...script.edits(UNHEARD_EDITS), ...pulse(), ...pulse(), ...pulse(), ...features.setNearPods(true)],
    {
      isPatient: false,
    },
  );
  await rest(rig);
  end();

  journal.note('PHASE no faults');
  journal.count('endpoints guarded to the end', oracle.guarded().length);
  journal.count('resyncs to settle', await settled());

  journal.note('PHASE a failover with no faults');
  oracle.isFaultFree = true;
  await users.make(features.setNearPods(false));
  await settled();
  oracle.isFaultFree = false;

  journal.note('PHASE an expiry and a leave with no other fault');
  await users.make(features.exportFromVisitor());
  await settled();
  await withoutVisitor(rig, loseVisitor, (line) => !line.includes(` in ${VISITOR}:`));
  await settled();
  await withoutVisitor(rig, (whileGone) => rejoinVisitor(users, whileGone));
  await settled();

  journal.note('PHASE deleting everything, while some messages are dropped');
  end = tamperWithMessages(rig, randomFor(seed, 'last messages'), 0.2);
  await deleteAll('user', ({ kind }) => kind !== 'SharingPolicy');
  // The policy goes last, or its service would be open for a moment.
  await deleteAll('user');
  await rest(rig);
  end();
  journal.count('resyncs to clean up', await settle(rig, RULES.clean, () => oracle.leftovers()));

  journal.count('dead endpoints made while their exporter was silent', oracle.excused.splice(0).length);
  journal.count('orphans in Azure', oracle.orphans().length);

  for (const name of oracle.orphans()) await callArm(fleet, 'DELETE', profileIdOf(fleet, name));
  await deleteAll('foreign');
  await callArm(fleet, 'DELETE', theirProfile);
  await rig.witness.caughtUp();
}
