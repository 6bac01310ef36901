// A function app that reports what it does through its log, and waits at gates that the test opens over HTTP.
import { app, type InvocationContext } from '@azure/functions';

interface Job {
  id: string;
  gate?: string;
  failures?: number;
}

const gates = new Map<string, PromiseWithResolvers<undefined>>();
let timerFailure: string | null = null;

function gate(name: string) {
  const existing = gates.get(name) ?? Promise.withResolvers<undefined>();
  gates.set(name, existing);
  return existing;
}

async function work(message: unknown, context: InvocationContext) {
  const job = message as Job;
  context.log(`start ${job.id}`);
  context.debug(JSON.stringify(context.triggerMetadata));
  if (job.gate) await gate(job.gate).promise;
  if (Number(context.triggerMetadata?.deliveryCount) <= (job.failures ?? 0))
    throw new Error(`${job.id} broke`);
  context.log(`end ${job.id}`);
}

const queue = { connection: 'BUS', queueName: '%QUEUE%', isSessionsEnabled: true, handler: work };

function register() {
  app.serviceBusQueue('work', queue);
  app.timer('tick', {
    schedule: '%SCHEDULE%',
    async handler(timer, context) {
      context.log(`start tick, past due ${timer.isPastDue}`);
      await gate('tick').promise;
      if (timerFailure) throw new Error(timerFailure);
      context.log('end tick');
    },
  });
  app.post('open', {
    route: 'gates/{name}',
    handler(request) {
      timerFailure = request.query.get('timerFailure');
      gate(request.params.name ?? '').resolve(undefined);
      return {};
    },
  });
  app.http('echo', {
    methods: ['PUT'],
    async handler(request, context) {
      if (request.query.has('fail')) throw new Error('echo broke');
      const wait = request.query.get('gate');
      context.log('start echo');
      if (wait) await gate(wait).promise;
      const jsonBody = {
        q: request.query.get('q'),
        tag: request.headers.get('x-tag'),
        body: await request.text(),
      };
      return { status: 201, headers: { 'x-echo': 'yes' }, jsonBody };
    },
  });

  // A host that is stopping takes no requests, so one gate opens on a signal.
  process.on('SIGUSR2', () => gate('signal').resolve(undefined));

  app.hook.appStart(() => console.log('app started'));
  app.hook.appTerminate(() => console.log('app terminated'));
  app.hook.preInvocation(({ hookData }) => {
    hookData.note = 'noted before';
  });
  app.hook.postInvocation(({ invocationContext, hookData, error }) => {
    invocationContext.trace(`${String(hookData.note)}, ${error ? 'failed' : 'succeeded'}`);
  });
}

function fail(): never {
  throw new Error('on purpose');
}

const mistakes: Record<string, () => unknown> = {
  throwsOnLoad: fail,
  throwsOnStart: () => app.hook.appStart(fail),
  registersNothing: () => undefined,
  batches: () => app.serviceBusQueue('batches', { ...queue, cardinality: 'many' }),
  blobs: () => app.storageBlob('blobs', { path: 'p', connection: 'BUS', handler: fail }),
};

(mistakes[process.env.MISTAKE ?? ''] ?? register)();
