import { app } from '@azure/functions';
import { invocationLogger } from '../shared/runtime/function-app.ts';
import { fleetwire } from './app.ts';

app.http('health', {
  methods: ['GET'],
  authLevel: 'anonymous',
  handler: async (request, context) => {
    if (request.query.get('format') === 'prometheus') {
      const { registry } = fleetwire.reconciler.metrics;
      return { headers: { 'content-type': registry.contentType }, body: await registry.metrics() };
    }
    return (await fleetwire.reachesHub(invocationLogger(context)))
      ? { jsonBody: { status: 'ok' } }
      : {
          status: 503,
          jsonBody: { status: 'unavailable', reason: 'The hub cannot be read; the log says why' },
        };
  },
});
