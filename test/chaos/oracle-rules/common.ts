// Each of the oracle's rules fails on the fault that it is there for, and passes what is only late.
import { expect } from 'vitest';
import { withMeta } from '../../support/manifests.ts';
import { ADDRESSES } from '../small-fleet.ts';

export const [FIRST, SECOND] = ADDRESSES;
export const deleting = (object) =>
  withMeta(object, { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['ours'] });
export const containing = (...texts) => texts.map((text) => expect.stringContaining(text));
