import * as z from 'zod';
import { type Serial, serialOf } from '../../queue/serial.ts';

/** What the queue says beside a message's body. */
export interface Delivery {
  isRedelivery?: boolean;
  serial?: Serial | undefined;
  traceparent?: string | undefined;
}

/** A message is handled without any of these, so one that is odd costs neither it nor the others. */
const triggerMetadata = z
  .object({
    deliveryCount: z.number().catch(1),
    messageId: z.string().optional().catch(undefined),
    applicationProperties: z.object({ traceparent: z.string().optional() }).catch({}),
  })
  .catch({ deliveryCount: 1, applicationProperties: {} });

export function deliveryOf(metadata: unknown): Delivery {
  const { deliveryCount, messageId, applicationProperties } = triggerMetadata.parse(metadata);
  return {
    isRedelivery: deliveryCount > 1,
    serial: serialOf(messageId),
    traceparent: applicationProperties.traceparent,
  };
}
