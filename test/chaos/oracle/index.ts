// Judges a fleet by every version of every object. The linter lets this folder import nothing of the product's.
import { isDeepStrictEqual } from 'node:util';
import { actualLines } from './actual.ts';
import { Addresses } from './addresses.ts';
import { Claims } from './claims.ts';
import { expectedLines } from './expected.ts';
import { differences } from './lines.ts';
import { Latecomers } from './latecomers.ts';
import { Lost } from './lost.ts';
import { Permits } from './permits.ts';
import { importedBy, type Placed, placedBy, placedIn, Revivals } from './revivals.ts';
import { Roster } from './roster.ts';
import { importOf, servedBy, servedIn } from './served.ts';
import { FLEET, idOf, isLive, kindOf, nameOf, ownerOf, State } from './state.ts';
import { azureNamesOf, backendsIn, profilesIn, readyAddresses, weightOf } from './wanted.ts';

export const RULES = {
  kept: 'An endpoint that stays exported and ready never leaves an importer or Azure',
  dead: 'An endpoint that has gone from its exporter does not come back to an importer or Azure',
  forbidden: 'Nothing is imported that a policy, a conflict or a network keeps out',
  empty: 'No importer is left with no endpoint while it could be served',
  gone: 'Importers give up a cluster that has expired or left, and one that has left gives up its imports',
  shift: 'A shift moves by at most its step',
  address: 'A derived Service keeps its address while its import lasts',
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
  /** The dead endpoints that came back within the manual's limit. */
  readonly excused: string[] = [];
  /** With no fault, even an importer whose own endpoints die must have their replacements first. */
  isFaultFree = false;
  readonly #claims: Claims;
  readonly #permits: Permits;
  readonly #revivals: Revivals;
  readonly #addresses = new Addresses();
  readonly #latecomers = new Latecomers();
  readonly #couldNotAsk;
  #isHubDown = false;
  readonly #served = new Map<string, Set<string>>();
  readonly #foreignInAzure = new Set<string>();

  /** `couldNotAsk` tells whether an exporter has just failed to answer about a service. */
  constructor(members, couldNotAsk = (_state: State, _origin) => false) {
    this.state = new State(members, new Lost(), new Roster());
    this.#permits = new Permits(this.state);
    this.#couldNotAsk = couldNotAsk;
    this.#revivals = new Revivals(this.state);
    this.#claims = new Claims(this.state);
  }

  /** One write to one cluster. They must come in the order in which they happened, across all clusters. */
  stored(cluster, object, isGone = false) {
    const { state } = this;
    const before = state.get(cluster, kindOf(object), nameOf(object));
    const after = isGone ? undefined : object;
    if (before && !this.#mayChange(cluster, before, after))
      this.#violate('foreign', `${idOf(cluster, before)} was ${isLive(after) ? 'changed' : 'deleted'}`);
    const placed = object.kind === 'EndpointSlice' ? placedIn(state, cluster) : undefined;
    state[isGone ? 'remove' : 'put'](cluster, object);

    const isLost = this.#isHubDown && isGone;
    const isOnRoster = cluster === 'hub' && !isLost && state.roster.stored(object, isGone);
    if (object.kind === 'TrafficManagerBackend' && !this.#isHubDown) this.#checkShift(before, after);

    if (ownerOf(object) === 'user' || isOnRoster) {
      if (!isLost) state.lost.stored(object);
      this.#usersChanged();
    } else if (cluster === 'hub' && after?.kind === 'ServiceImport') {
      const interim = this.#latecomers.summaryStored(state, after, this.#isHubDown);
      if (interim) this.#claims.importLapses(interim, `fleet ${nameOf(after)}`);
    } else if (['Service', 'EndpointSlice'].includes(object.kind)) {
      const [served, when] = [servedIn(state, cluster), `at version ${object.metadata.resourceVersion}`];
      this.#checkKept(this.#served.get(cluster), served, when);
      this.#checkEmpty(cluster, this.#served.get(cluster), served, when);
      this.#served.set(cluster, served);
      if (placed && ownerOf(after) === 'fleetwire') this.#checkForbidden(cluster, before, after, when);
      if (placed) this.#checkDead(placed, placedIn(state, cluster), !before, when);
      else if (after && importOf(after)) this.#checkAddress(cluster, after);
    }
  }

  /** The hub's API server has stopped, and the next writes replace what it stored. */
  hubFails() {
    this.#isHubDown = true;
    this.#claims.hubFails();
    this.#latecomers.hubFails(this.state);
    this.state.lost.lose(this.#onHub());
  }

  hubStarts() {
    this.#isHubDown = false;
    for (const object of this.#onHub()) this.state.lost.stored(object);
  }

  /** Its users' objects are again those that they want. */
  hubIsRepaired() {
    this.state.lost.repaired();
    this.#usersChanged();
  }

  /** One write to Azure, with the profile as it left it. The clusters' writes before it must have been told. */
  wroteProfile(name, after, isByFleetwire) {
    const before = this.state.profiles.get(name);
    if (after) this.state.profiles.set(name, after);
    else this.state.profiles.delete(name);
    if (isByFleetwire) {
      this.#checkKept(servedBy(before), servedBy(after), 'by a write to Azure');
      this.#checkDead(placedBy(before), placedBy(after), true, 'by a write to Azure');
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
    this.#latecomers.caughtUp();
    this.#revivals.forgetArrivalsDue();
    this.#addresses.forgetGone(this.state);
    this.#permits.forget();
    this.#usersChanged();
  }

  /** The endpoints that are served now, and whose leaving would be a violation. */
  guarded() {
    const served = [...this.#served.values(), ...[...this.state.profiles.values()].map(servedBy)];
    return served.flatMap((endpoints) => [...endpoints]).filter((one) => this.#claims.isGuarded(one));
  }

  /** How the state differs from what the users' objects ask for. */
  unsettled(importPolicy) {
    const leftOut = new Set([...this.#foreignInAzure, ...this.orphans()]);
    const isLeftOut = (...path) => leftOut.has(path.join('/'));
    return differences(
      expectedLines(this.state, importPolicy, this.#latecomers.granted),
      actualLines(this.state, isLeftOut),
    );
  }

  /** What the hub's lost objects left in Azure, and nobody took over. Each is `profile` or `profile/endpoint`. */
  orphans() {
    const { state } = this;
    // The manual has a backend with no weight leave them alone.
    const heirs = [...profilesIn(state), ...backendsIn(state, [])]
      .map(({ object }) => object)
      .filter(({ spec }) => spec.weight !== 0);
    return [...state.profiles.values()].flatMap((profile) =>
      state.lost.isOrphan(profile.name, heirs)
        ? [profile.name]
        : endpointsOf(profile)
            .filter(({ name }) => state.lost.isOrphan(name, heirs))
            .map(({ name }) => `${profile.name}/${name}`),
    );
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

  #onHub() {
    return [...this.state.all()].flatMap(({ cluster, object }) => (cluster === 'hub' ? [object] : []));
  }

  #usersChanged() {
    this.#claims.update();
    this.#revivals.update();
    this.#permits.update();
  }

  #mayChange(cluster, before, after) {
    if (cluster === 'hub' && this.#isHubDown) return true;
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

  #checkEmpty(cluster, before, after, when) {
    const importIn = (endpoint) => / of (.*) in /.exec(endpoint)[1];
    const left = new Set([...after].map(importIn));
    for (const endpoint of [...(before ?? [])].filter((one) => !left.has(importIn(one)))) {
      if (this.#claims.isGuarded(endpoint)) continue;
      const standby = this.isFaultFree && this.#claims.standbyFor(cluster, importIn(endpoint));
      if (this.#claims.isUsable(endpoint) || standby)
        this.#violate(
          'empty',
          `${endpoint} was the last, and left ${when}, though ${standby || 'it'} could serve`,
        );
    }
  }

  #checkForbidden(cluster, before, after, when) {
    const had = before ? readyAddresses(before) : [];
    for (const address of after ? readyAddresses(after).filter((one) => !had.includes(one)) : []) {
      const imported = importedBy(after);
      const lacked = this.#permits.lackedBy(address, imported, cluster);
      if (lacked)
        this.#violate(
          'forbidden',
          `${address} of ${imported.api} ${imported.service} came to ${cluster} without ${lacked}, ${when}`,
        );
    }
  }

  #checkShift(before, after) {
    const [from, to] = [before, after].map((backend) => backend?.status?.shift?.weight);
    if (Math.abs(to - from) > after?.spec.shift?.step)
      this.#violate('shift', `${nameOf(after)} went from ${from} to ${to}`);
  }

  /** While its exporter cannot be asked, an old record may make a slice or an Azure endpoint, but not change a slice. */
  #checkDead(before: Placed[], after: Placed[], isMade, when) {
    for (const { id, origin } of this.#revivals.judge(before, after)) {
      if (isMade && this.#claims.hasStoodBy(origin)) continue;
      if (isMade && this.#couldNotAsk(this.state, origin)) this.excused.push(id);
      else this.#violate('dead', `${id} came back, ${when}`);
    }
  }

  #checkAddress(cluster, service) {
    const [imported, old] = [importOf(service), this.#addresses.replacedBy(cluster, service)];
    if (old && this.#claims.isLasting(cluster, imported))
      this.#violate('address', `${imported} in ${cluster} went from ${old} to ${service.spec.clusterIP}`);
  }

  #checkForeignInAzure(name, before, after) {
    if (this.#foreignInAzure.has(name)) this.#violate('foreign', `Azure's profile ${name} was written`);
    // Others' endpoints go with a profile that its user has deleted.
    const wanted = profilesIn(this.state).flatMap(({ object }) => azureNamesOf(this.state, object));
    if (!after && !wanted.includes(name)) return;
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
