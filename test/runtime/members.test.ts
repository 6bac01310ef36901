import { afterEach, describe, expect, test, vi } from 'vitest';
import { Arm } from '../../shared/azure/arm.ts';
import { PublicIps } from '../../shared/azure/public-ips.ts';
import { throttled } from '../../shared/relay/throttle.ts';
import { PublicIpFinder } from '../../shared/azure/public-ip-finder.ts';
import { MemberLimiter } from '../../shared/runtime/members/member-limiter.ts';
import { ModelAzure } from '../support/model-azure.ts';

const { signal } = new AbortController();

afterEach(() => void vi.useRealTimers());

test('a hanging member keeps four passes, the rest are turned away, and another member is not affected', async () => {
  vi.useFakeTimers();
  const limiter = new MemberLimiter();
  const hang = (own) =>
    new Promise((_, reject) => own.addEventListener('abort', () => reject(new Error('aborted'))));
  const turns = Array.from({ length: 64 }, () => limiter.turn('sick', signal));
  const ended: string[] = [];
  for (const turn of turns) turn.run(hang).catch((error: unknown) => ended.push(String(error)));
  await vi.advanceTimersByTimeAsync(2000);
  expect(ended).toEqual(Array(60).fill(expect.stringContaining('sick is answering too slowly')));

  const ask = (member) => limiter.turn(member, signal).run(() => Promise.resolve('answer'));
  await expect(ask('sick')).rejects.toMatchObject({ costMs: 8000 });
  expect(await ask('healthy')).toBe('answer');

  // When those four time out only four more may try, and one quick answer opens the lane again.
  for (const turn of turns) turn.end();
  const probes = Array.from({ length: 4 }, () => limiter.turn('sick', signal));
  for (const turn of probes) turn.run(hang).catch(() => undefined);
  expect(() => limiter.checkRoom('sick')).toThrow('too slowly');
  probes[0].end();
  expect([await ask('sick'), await ask('sick')]).toEqual(['answer', 'answer']);
  for (const turn of probes) turn.end();
});

test('a member that answers, but slowly, keeps sixteen passes', async () => {
  vi.useFakeTimers();
  const limiter = new MemberLimiter();
  const slowly = () =>
    limiter.turn('slow', signal).run(() => new Promise((resolve) => setTimeout(resolve, 1500)));
  const first = slowly();
  await vi.advanceTimersByTimeAsync(1500);
  await first;
  const results = Promise.allSettled(Array.from({ length: 63 }, slowly));
  await vi.advanceTimersByTimeAsync(1500);
  expect((await results).filter(({ status }) => status === 'fulfilled')).toHaveLength(15);
});

test('a cluster that keeps flapping is acted on at once, and then once an interval', () => {
  vi.useFakeTimers();
  const action = vi.fn();
  const flap = throttled(10_000, action);
  for (let second = 0; second < 25; second++) {
    flap();
    vi.advanceTimersByTime(1000);
  }
  expect(action).toHaveBeenCalledTimes(3);
  vi.runAllTimers();
  expect(action).toHaveBeenCalledTimes(4);
});

describe('finding public IPs', () => {
  const ips = Array.from({ length: 100 }, (_, index) => ({
    id: `/ip/${index}`,
    address: `203.0.113.${index}`,
    hasDnsLabel: true,
  }));

  test('a hundred services share one list, and later ones cost a GET each', async () => {
    vi.useFakeTimers();
    const azure = Object.assign(new ModelAzure(), { ips });
    const finder = new PublicIpFinder(azure.publicIps);
    const find = (address) => finder.find({ resourceGroup: 'rg', addresses: [address] }, signal);
    expect(await Promise.all(ips.map(({ address }) => find(address)))).toEqual(
      ips.map((ip) => ({ state: 'found', ip })),
    );
    vi.advanceTimersByTime(60_000);
    await find('203.0.113.7');
    expect(azure.ipCalls).toEqual(['list rg', 'get /ip/7']);
  });

  test.for([
    ['is followed', 'https://127.0.0.1:1/next', 2, [{ id: '/ip/1' }, { id: '/ip/2' }]],
    [
      'to another host is not followed, and is no proof of absence',
      'https://127.0.0.1:2/next',
      1,
      { cause: 'passing' },
    ],
  ])("a list's link to its next page %s", async ([, nextLink, requests, expected]) => {
    const arm = new Arm(
      { endpoint: 'https://127.0.0.1:1', subscriptionId: crypto.randomUUID() },
      { getToken: () => Promise.resolve(null) },
    );
    const pages = [{ value: [{ id: '/ip/1' }], nextLink }, { value: [{ id: '/ip/2' }] }];
    const send = vi.spyOn(arm.client, 'sendRequest').mockImplementation(() =>
      Promise.resolve({
        status: 200,
        headers: new Map([['content-type', 'application/json']]),
        bodyAsText: JSON.stringify(pages.shift()),
      }),
    );
    expect(await new PublicIps(arm).list({}, signal)).toMatchObject(expected);
    expect(send).toHaveBeenCalledTimes(requests);
  });

  test('an address that has moved to another resource is found there', async () => {
    const azure = Object.assign(new ModelAzure(), { ips });
    const read = await new PublicIpFinder(azure.publicIps).find(
      { addresses: ['203.0.113.7'], knownId: '/ip/1' },
      signal,
    );
    expect(read).toEqual({ state: 'found', ip: ips[7] });
  });
});
