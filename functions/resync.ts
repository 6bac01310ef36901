import { app } from '@azure/functions';
import { cronEvery } from '../shared/runtime/resync/schedule.ts';
import { fleetwire } from './app.ts';

app.timer('resync', {
  schedule: cronEvery(fleetwire.settings.resyncMs),
  handler: (_timer, context) => fleetwire.resync(context),
});
