import { afterEach, expect, test, vi } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { MemberPool } from '../../shared/runtime/member-pool.ts';
import { member } from '../support/manifests.ts';
import { Model } from '../support/model.ts';

afterEach(() => void vi.useRealTimers());

const secretOf = (token) => ({ data: { token: btoa(token) } });
const memberAt = (resourceVersion) => ({
  ...member('a', { auth: { secretRef: { name: 'a' } } }),
  metadata: { name: 'a', resourceVersion },
});

test('a Secret is trusted for a minute, while its Member is unchanged and nothing has found it unusable', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const pool = new MemberPool({ token: () => Promise.reject(new Error('unused')), hosts: [] });
  const client = pool.clientFor(memberAt('1'), secretOf('one'));
  expect(pool.recent(memberAt('1'))).toBe(client);
  expect(pool.recent(memberAt('2'))).toBeUndefined();
  vi.advanceTimersByTime(60_000);
  expect(pool.recent(memberAt('1'))).toBeUndefined();

  expect(pool.clientFor(memberAt('1'), secretOf('one'))).toBe(client);
  expect(() => pool.clientFor(memberAt('1'), undefined)).toThrow('does not exist');
  expect(pool.recent(memberAt('1'))).toBeUndefined();
});

test.for([
  [401, ['a']],
  [403, ['a']],
  [500, []],
])('after a %i from a member, the Secrets to read again are %j', async ([status, forgotten]) => {
  const model = new Model();
  model.join('a').before = () => {
    throw new KubeError('refused', { status });
  };
  const { systems } = model.setting;
  const forget = vi.spyOn(systems.members, 'forget');
  await model.pass('export', 'a:shop/web', {}, { systems });
  expect([...new Set(forget.mock.calls.flat())]).toEqual(forgotten);
});
