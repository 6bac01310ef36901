import { expect, test } from 'vitest';
import { Namespace } from '../../shared/api/foreign.ts';
import { LocalNamespace, Service } from '../../shared/api/in-member.ts';
import { Member } from '../../shared/api/member.ts';
import { checked } from '../../shared/runtime/step/step.ts';
import { broadcast, dependency, primary, secondary } from '../../shared/runtime/step/watch.ts';

const key = ({ metadata }) => metadata;
const subjects = () => ['subject'];

test.for([
  ['is declared twice', [primary(Member, { key }), secondary(Member, { key })]],
  [
    'provides what nothing depends on',
    [primary(Member, { key }), dependency(Namespace, { provides: subjects })],
  ],
  ['depends on what nothing provides', [primary(Member, { key, dependsOn: subjects })]],
  ['can never wake a key', [secondary(Member, { key })]],
  ['needs a step that runs for each member', [primary(Service, { key })], false],
  [
    'which provides nothing',
    [
      broadcast(Member, { key, dependsOn: subjects, wherever: LocalNamespace }),
      dependency(Service, { provides: subjects }),
    ],
  ],
])('a step does not start with a watch that %s', ([mistake, watches, perMember = true]) => {
  expect(() => checked([{ name: 'probe', perMember, watches }])).toThrow(
    new RegExp(`^Step probe: .*${mistake}`),
  );
});

test('two steps cannot have one name', () => {
  expect(() => checked([1, 2].map(() => ({ name: 'probe', watches: [] })))).toThrow(
    'another step has this name',
  );
});
