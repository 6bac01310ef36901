// The order of writes that keeps traffic flowing.
import type { RoutingMethod } from '../../../api/traffic-manager.ts';
import { same } from '../../../api/values.ts';
import type {
  AzureEndpoint,
  AzureProfile,
  AzureWrite,
  ProfileAddress,
} from '../../../azure/traffic-manager.ts';
import type { AzureAttempt } from '../../../runtime/step/step.ts';
import { limitFor } from '../desired/admission.ts';
import { dueDeletes, isRefused, leavesClientsServed } from './breaking.ts';
import {
  type Difference,
  differencesOf,
  type EndpointAttempt,
  endpointAttempts,
  failuresOf,
  lastAttempt,
} from './difference.ts';
import type { Layout, WantedEndpoint } from '../desired/layout.ts';
import { nameOf } from '../names.ts';
import { deleteOf, putOf, replacementOf, rewriteOf } from './rewrite.ts';
import { clashOf, faultIn, isEnabled, isExternal, sameRouting, sharedClients, typeOf } from '../rules.ts';

/** Under these, what one endpoint gets depends on the settings of the others, so half a change would misroute. */
const ALL_OR_NOTHING: readonly RoutingMethod[] = ['Priority', 'Geographic', 'Subnet'];

interface Scene {
  address: ProfileAddress;
  layout: Layout;
  all: readonly Difference[];
  attempts: readonly EndpointAttempt[];
  /** Only the reference's features are in use, and a duplicate target is cleared as it does that, by a delete. */
  isBasic: boolean;
}

/** The next group of writes. `isPlain` says that the objects use none of the fields that we added. */
export function nextEndpointWrites(
  address: ProfileAddress,
  actual: AzureProfile,
  layout: Layout,
  { attempts: made, isPlain }: { attempts: readonly AzureAttempt[]; isPlain: boolean },
): AzureWrite[] {
  // A refused rewrite does not tell which part was at fault, so each part may still be tried by itself.
  const attempts = endpointAttempts(
    made.filter(({ write, failure }) => write.verb !== 'replaceProfile' || failure?.cause !== 'refused'),
  );
  const all = differencesOf(layout, attempts);
  const isBasic = isPlain && layout.method === 'Weighted' && !all.some(({ owned }) => owned.some(isExternal));
  const scene = { address, layout, all, attempts, isBasic };
  const whole = needsOneWrite(scene) ? oneWrite(scene, actual) : undefined;
  const isTried = made.some(
    ({ write }) => 'parts' in write && whole && 'parts' in whole && same(write.parts, whole.parts),
  );
  return whole && !isTried ? [whole] : singleWrites(scene);
}

/** The endpoints that must change or go before this one can be put. */
function obstaclesTo({ name, body }: WantedEndpoint, { layout, all }: Scene): AzureEndpoint[] {
  const goals = new Map(all.flatMap(({ sync }) => sync.wanted).map((other) => [other.name, other]));
  const isOutOfOrder = (actual: AzureEndpoint): boolean => {
    const side = ({ priority = 0 }: AzureEndpoint): number => Math.sign(priority - (body.priority ?? 0));
    const goal = goals.get(nameOf(actual));
    return side(actual) === 0 || (!!goal && side(goal.body) !== side(actual));
  };
  return all
    .flatMap(({ owned }) => owned)
    .filter((actual) =>
      nameOf(actual) === name
        ? typeOf(actual) !== typeOf(body)
        : clashOf(actual, body, layout.method) || (layout.method === 'Priority' && isOutOfOrder(actual)),
    );
}

/** The changes that can send a client to another endpoint. A new address does not, nor a change behind the primary. */
function countReroutes(puts: readonly WantedEndpoint[], { layout, all }: Scene): number {
  const { method, endpoints } = layout;
  const changes = [
    ...puts.flatMap(({ actual, body }) =>
      actual && sameRouting(actual, body, method) ? [] : [actual ? [actual, body] : [body]],
    ),
    ...all.flatMap(({ deletes }) => deletes).map(({ actual }) => [actual]),
  ];
  if (method !== 'Priority') return changes.length;
  const changing = new Set(changes.flat());
  const steady = endpoints.filter((one) => isEnabled(one) && !changing.has(one));
  const primary = Math.min(...steady.map(({ priority = Infinity }) => priority));
  return changes.filter((states) => states.some(({ priority = 0 }) => priority <= primary)).length;
}

function needsOneWrite(scene: Scene): boolean {
  const { layout, all, isBasic } = scene;
  const puts = all.flatMap((own) => own.puts);
  if (failuresOf(puts).some(({ failure }) => failure.cause === 'passing')) return false;
  const untried = puts.filter(({ attempt }) => !attempt).map(({ wanted }) => wanted);
  const arrivals = untried.filter(({ actual }) => !actual).length;
  return (
    layout.endpoints.length + arrivals > limitFor(layout.endpoints) ||
    (ALL_OR_NOTHING.includes(layout.method) && countReroutes(untried, scene) > 1) ||
    (!isBasic && untried.some((wanted) => obstaclesTo(wanted, scene).length > 0))
  );
}

/** Undefined if leaving out what Azure has refused makes the rest unsound. */
function oneWrite(scene: Scene, actual: AzureProfile): AzureWrite | undefined {
  const { address, layout, attempts } = scene;
  const rewrite = rewriteOf(address, layout, attempts);
  const after = { ...layout, endpoints: rewrite.endpoints };
  const rest = { ...scene, layout: after, all: differencesOf(after, attempts) };
  const isSound =
    !faultIn(rewrite.endpoints, layout.method) &&
    layout.syncs
      .flatMap(({ wanted }) => wanted)
      .every(
        (wanted) =>
          !rewrite.parts.some(({ name }) => name === wanted.name) || obstaclesTo(wanted, rest).length === 0,
      );
  return isSound && rewrite.parts.length > 0 ? replacementOf(address, actual, rewrite) : undefined;
}

/** Make, then clear the way for what could not be made, and only then break. */
function singleWrites(scene: Scene): AzureWrite[] {
  const { address, layout, all, attempts, isBasic } = scene;
  const puts = all.flatMap((own) => own.puts);
  // Clients move from one endpoint to another in one write or not at all.
  const isHandingOver = (actual: AzureEndpoint | undefined): boolean =>
    !!actual &&
    puts.some(
      ({ name, wanted }) => name !== nameOf(actual) && sharedClients(actual, wanted.body, layout.method),
    );
  const untried = puts.filter(({ attempt }) => !attempt).map(({ wanted }) => wanted);
  const free = untried.filter(
    (wanted) =>
      obstaclesTo(wanted, scene).length === 0 &&
      !isHandingOver(wanted.actual) &&
      leavesClientsServed(wanted, layout, all),
  );
  if (free.length > 0) {
    return free
      .sort((a, b) => (a.body.priority ?? 0) - (b.body.priority ?? 0))
      .map((wanted) => putOf(address, wanted));
  }

  const deletable = (endpoints: AzureEndpoint[]): AzureEndpoint[] =>
    endpoints.filter((actual) => !lastAttempt(attempts, 'deleteEndpoint', actual.name));
  // One at a time, each followed by its put: when two endpoints swap targets, one of them keeps serving.
  const isLast = all.flatMap(({ owned }) => owned.filter(isEnabled)).length <= 1;
  const isTooRisky = failuresOf(puts).some(({ failure }) => isLast || failure.cause === 'passing');
  const obstacle =
    isBasic && !isTooRisky
      ? deletable(untried.flatMap((wanted) => obstaclesTo(wanted, scene))).slice(0, 1)
      : [];
  const unwanted = all.flatMap((own) =>
    dueDeletes(own, layout, all)
      .map(({ actual }) => actual)
      .filter((actual) => own.sync.reason === 'deleting' || isRefused(own, actual) || !isHandingOver(actual)),
  );
  return (obstacle.length > 0 ? obstacle : deletable(unwanted)).map((actual) => deleteOf(address, actual));
}
