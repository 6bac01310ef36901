import { app } from '@azure/functions';
import { invocationLogger } from '../shared/runtime/function-app.ts';
import { cronEvery } from '../shared/runtime/schedule.ts';
import { fleetwire } from './app.ts';

app.timer('resync', {
  schedule: cronEvery(fleetwire.settings.resyncMs),
  handler: (_timer, context) => fleetwire.reconciler.resync(invocationLogger(context)),
});
