// Judges a fleet by every version of every object. The linter lets this folder import nothing of the product's.
import { isDeepStrictEqual } from 'node:util';
import { actualLines } from './actual.ts';
import { Claims } from './claims.ts';
import { expectedLines } from './expected.ts';
import { differences } from './lines.ts';
import { servedBy, servedIn } from './served.ts';
import { FLEET, idOf, isLive, kindOf, nameOf, ownerOf, State } from './state.ts';
import { azureNameOf, profilesIn, weightOf } from './wanted.ts';

export const RULES = {
  kept: 'An endpoint that stays exported and ready never leaves an importer or Azure',
  foreign: 'Nothing foreign is touched',
  settled: 'After the faults, the state is exact within two resyncs',
  queue: 'After the faults, the queue is empty',
  clean: 'After deleting everything, nothing is left',
};

export class Violation extends Error {
  readonly rule: string;
  readonly objects: string[];

  constructor(rule, objects) {
    super(`${rule}: ${objects.join('; ')}`);
    this.rule = rule;
    this.objects = objects;
  }
}

/** The part of a user's object that Fleetwire has no business to change. */
const authored = (object) =>
  isLive(object) && [
    [object.spec, object.endpoints, object.ports, weightOf(object)],
    Object.entries(object.metadata.labels ?? {}).filter(([key]) => !key.startsWith(`${FLEET}/`)),
  ];

const endpointsOf = (profile) => profile?.properties.endpoints ?? [];

export class Oracle {
  readonly state: State;
  /** Of the rules that hold throughout, in the order found. */
  readonly violations: Violation[] = [];
  /** The ids of the users' and the foreign objects that their owners are writing now. */
  readonly beingWritten = new Set<string>();
  readonly #claims: Claims;
  readonly #served = new Map<string, Set<string>>();
  readonly #foreignInAzure = new Set<string>();

  constructor(members) {
    this.state = new State(members);
    this.#claims = new Claims(this.state);
  }

  /** One write to one cluster. They must come in the order in which they happened, across all clusters. */
  stored(cluster, object, isGone = false) {
    const { state } = this;
    const before = state.get(cluster, kindOf(object), nameOf(object));
    const after = isGone ? undefined : object;
    if (before && !this.#mayChange(cluster, before, after))
      this.#violate('foreign', `${idOf(cluster, before)} was ${isLive(after) ? 'changed' : 'deleted'}`);
    state[isGone ? 'remove' : 'put'](cluster, object);

    if (ownerOf(object) === 'user') this.#claims.update();
    else if (['Service', 'EndpointSlice'].includes(object.kind)) {
      const served = servedIn(state, cluster);
      this.#checkKept(this.#served.get(cluster), served, `at version ${object.metadata.resourceVersion}`);
      this.#served.set(cluster, served);
    }
  }

  /** One write to Azure, with the profile as it left it. The clusters' writes before it must have been told. */
  wroteProfile(name, after, isByFleetwire) {
    const before = this.state.profiles.get(name);
    if (after) this.state.profiles.set(name, after);
    else this.state.profiles.delete(name);
    if (isByFleetwire) {
      this.#checkKept(servedBy(before), servedBy(after), 'by a write to Azure');
      this.#checkForeignInAzure(name, before, after);
      return;
    }
    if (!before) this.#foreignInAzure.add(name);
    for (const endpoint of endpointsOf(after))
      if (!endpointsOf(before).some((old) => old.name === endpoint.name))
        this.#foreignInAzure.add(`${name}/${endpoint.name}`);
  }

  wrotePublicIp(id, address, isByFleetwire) {
    if (isByFleetwire) this.#violate('foreign', `The public IP ${id} was written`);
    else this.state.publicIps.set(address, id.toLowerCase());
  }

  /** The fleet is known to have caught up, so nothing may leave late any more. */
  caughtUp() {
    this.#claims.forgetLapses();
  }

  /** The endpoints that are served now, and whose leaving would be a violation. */
  guarded() {
    const served = [...this.#served.values(), ...[...this.state.profiles.values()].map(servedBy)];
    return served.flatMap((endpoints) => [...endpoints]).filter((one) => this.#claims.isGuarded(one));
  }

  /** How the state differs from what the users' objects ask for. */
  unsettled(importPolicy) {
    const isForeign = (...path) => this.#foreignInAzure.has(path.join('/'));
    return differences(expectedLines(this.state, importPolicy), actualLines(this.state, isForeign));
  }

  /** With no user's object to ask for anything, all that is not foreign. */
  leftovers() {
    const kept = [...this.state.all()]
      .filter(({ object }) => ownerOf(object) === 'user' && isLive(object) && object.kind !== 'Namespace')
      .map(({ cluster, object }) => `surplus: ${idOf(cluster, object)}`);
    return [...kept, ...this.unsettled('shared')];
  }

  /** The manual has a profile whose DNS name is taken tried again and again. Nothing else has a reason to wait. */
  unfinished({ scheduled, deadLetters }) {
    const failing = profilesIn(this.state)
      .filter(({ isTaken }) => isTaken)
      .map(({ object }) => `traffic:${nameOf(object)}`);
    return [
      ...deadLetters.map(({ body }) => `dead letter: ${body}`),
      ...scheduled
        .filter(({ sessionId }) => !failing.includes(sessionId))
        .map(({ body }) => `scheduled: ${body}`),
    ];
  }

  #mayChange(cluster, before, after) {
    const owner = ownerOf(before);
    if (owner === 'fleetwire' || this.beingWritten.has(idOf(cluster, before))) return true;
    if (owner === 'foreign') return false;
    if (!isLive(before) || isDeepStrictEqual(authored(before), authored(after))) return true;
    const home = this.state.get(cluster, 'Namespace', before.metadata.namespace);
    return !!home && !isLive(home) && !isLive(after);
  }

  #checkKept(before, after, when) {
    for (const endpoint of before ?? [])
      if (!after.has(endpoint) && this.#claims.isGuarded(endpoint))
        this.#violate('kept', `${endpoint} left, ${when}`);
  }

  #checkForeignInAzure(name, before, after) {
    if (this.#foreignInAzure.has(name)) this.#violate('foreign', `Azure's profile ${name} was written`);
    // Others' endpoints go with a profile that its user has deleted.
    if (!after && !profilesIn(this.state).some(({ object }) => azureNameOf(object) === name)) return;
    for (const endpoint of endpointsOf(before)) {
      const isKept = endpointsOf(after).some((one) => isDeepStrictEqual(one, endpoint));
      if (!isKept && this.#foreignInAzure.has(`${name}/${endpoint.name}`))
        this.#violate('foreign', `Azure's endpoint ${endpoint.name} of ${name} was changed or deleted`);
    }
  }

  #violate(rule, what) {
    this.violations.push(new Violation(RULES[rule], [what]));
  }
}
