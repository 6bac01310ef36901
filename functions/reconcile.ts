import { app } from '@azure/functions';
import { QUEUE_CONNECTION } from '../shared/runtime/settings/settings.ts';
import { fleetwire } from './app.ts';

app.serviceBusQueue('reconcile', {
  connection: QUEUE_CONNECTION,
  queueName: fleetwire.settings.queue.name,
  isSessionsEnabled: true,
  // With 'many' the host works on one session at a time, and renews no lock.
  cardinality: 'one',
  handler: (message, context) => fleetwire.handle(message, context),
});
