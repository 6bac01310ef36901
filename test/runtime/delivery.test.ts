import { describe, expect, it } from 'vitest';
import { serialIds } from '../../shared/queue/serial.ts';
import { deliveryOf } from '../../shared/runtime/messages/delivery.ts';

const metadata = { deliveryCount: 2, messageId: serialIds()(), applicationProperties: { traceparent: 't' } };
const whole = { isRedelivery: true, serial: { sender: expect.any(String), number: 1 }, traceparent: 't' };

describe("a trigger's metadata", () => {
  it('tells a redelivery from the first delivery, which the host counts as 1', () => {
    expect(deliveryOf(metadata)).toEqual(whole);
    expect(deliveryOf({ ...metadata, deliveryCount: 1 })).toEqual({ ...whole, isRedelivery: false });
  });

  it.each([
    ['deliveryCount', { isRedelivery: false }],
    ['messageId', { serial: undefined }],
    ['applicationProperties', { traceparent: undefined }],
  ])('gives the rest when %s is odd or missing', (field, lost) => {
    for (const value of [undefined, null, true])
      expect(deliveryOf({ ...metadata, [field]: value })).toEqual({ ...whole, ...lost });
  });

  it('may be absent', () => {
    expect(deliveryOf(undefined)).toEqual({ isRedelivery: false });
  });
});
