// The faults that go on for as long as the storm does. Each function returns how to end its own.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '../rig.ts';

const LATEST_MS = 3000;
const ARM_STATUSES = [409, 429, 500];

export const MESSAGE_BITES = ['dropped', 'duplicated', 'delayed', 'reordered'].map(
  (how) => `messages ${how}`,
);
export const REQUEST_BITES = ['API requests delayed', 'API requests refused', 'API writes with a lost reply'];
export const ARM_BITES = [...ARM_STATUSES.map((status) => `ARM ${status}s`), 'ARM writes with a lost reply'];

export function tamperWithMessages({ fleet, journal }: Rig, random, lossRate = 0.06) {
  const lastDue = new Map<string, number>();
  const choose = () => {
    if (random.chance(lossRate)) return ['dropped', []];
    if (random.chance(0.1)) return ['duplicated', [0, random.pick([0, random.between(1, LATEST_MS)])]];
    return random.chance(0.1) ? ['delayed', [random.between(50, LATEST_MS)]] : [undefined, [0]];
  };
  fleet.queue.tamper(({ sessionId, scheduledFor, body }) => {
    const [how, delays] = choose();
    journal.detail(`  message ${body}${how ? ` ${how} [${delays}]` : ''}`);
    if (how) journal.count(`messages ${how}`);
    if (scheduledFor || delays.length === 0) return delays;
    // It overtakes an earlier message of its own key, which a session would never allow.
    const [dueAt, earlierDueAt] = [Date.now() + delays[0], lastDue.get(sessionId) ?? 0];
    if (dueAt < earlierDueAt) journal.count('messages reordered');
    lastDue.set(sessionId, Math.max(dueAt, earlierDueAt));
    return delays;
  });
  return () => fleet.queue.tamper(undefined);
}

export function disturbRequests(rig: Rig, random) {
  const { journal } = rig;
  return rig.interceptAll((exchange, program) => {
    // A member's check is dozens of requests. Were they hit too, no member would ever be reachable.
    if (program !== 'functions' || /accessreviews|limit=1$/.test(exchange.url)) return undefined;
    const tell = (what) => {
      journal.count(what);
      journal.detail(`  ${what}: ${exchange.method} ${exchange.url}`);
    };
    if (random.chance(0.015)) {
      tell('API requests refused');
      return { status: random.pick([429, 500, 503]) };
    }
    if (exchange.method !== 'GET' && random.chance(0.03)) {
      exchange.onData = () => {
        exchange.onData = undefined;
        tell('API writes with a lost reply');
        exchange.drop();
      };
    }
    if (!random.chance(0.02)) return undefined;
    tell('API requests delayed');
    return sleep(random.between(20, 600));
  });
}

/** Each kind of failure hits an endpoint's PUT first. After that, one more comes with every second write that succeeds. */
export function disturbArm({ fleet: { arm }, journal }: Rig, random) {
  const failures = [
    ...ARM_STATUSES.map((status) => ({ status, ...(status === 429 && { retryAfterSeconds: 1 }) })),
    { drop: 'reply' },
  ];
  const turns = random.shuffled(failures);
  const removers = [];
  let turn = 0;
  const armNext = () => {
    const failure = turns[turn++ % turns.length];
    removers.push(arm.addFault({ ...failure, method: 'PUT', path: 'azureEndpoints', times: 1 }));
  };
  const armStray = () => {
    const where = random.pick([
      { method: 'GET', path: 'trafficManagerProfiles' },
      { method: 'GET', path: 'publicIPAddresses' },
      { method: 'DELETE' },
      { method: 'PUT' },
      { method: 'PATCH' },
    ]);
    removers.push(arm.addFault({ ...random.pick(failures), ...where, times: random.between(1, 2) }));
  };
  let sinceFault = 0;
  const unsubscribe = arm.onRequest(({ method, path, status, fault }) => {
    const isEndpointWrite = method === 'PUT' && /azureEndpoints/i.test(path);
    if (fault) {
      journal.note(`ARM gives ${status ?? 'no reply'} to ${method} ${path.split('/').slice(7).join('/')}`);
      if (status) journal.count(`ARM ${status}s`);
      else if (isEndpointWrite) journal.count('ARM writes with a lost reply');
    }
    if (!isEndpointWrite || fault || ++sinceFault < 2) return;
    sinceFault = 0;
    armNext();
    if (random.chance(0.5)) armStray();
  });
  turns.forEach(armNext);
  return () => {
    unsubscribe();
    for (const remove of removers) remove();
  };
}
