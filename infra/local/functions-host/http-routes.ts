import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { NullableStrings } from './core-api.ts';
import type { HostedFunction } from './hosted-function.ts';
import type { Reply, Route } from './http-server.ts';
import type { TimerListener } from './timer.ts';
import type { HttpTrigger } from './triggers.ts';

function json(status: number, body: object): Reply {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
}

function toNullable(values: IncomingMessage['headers']): NullableStrings {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value: String(value) }]));
}

export function functionRoute(hosted: HostedFunction, trigger: HttpTrigger, prefix: string): Route {
  return {
    methods: trigger.methods,
    path: `${prefix}/${trigger.route ?? hosted.name}`,
    async handle(request, url, parameters) {
      const outcome = await hosted.invoke({
        http: {
          method: request.method ?? 'GET',
          url: url.href,
          body: { bytes: await buffer(request) },
          nullableHeaders: toNullable(request.headers),
          nullableParams: toNullable(parameters),
        },
      });
      if (!outcome.ok) return { status: 500 };
      const http = outcome.response.returnValue?.http;
      if (!http) return { status: 204 };
      return { status: Number(http.statusCode), headers: http.headers, body: http.body?.bytes };
    },
  };
}

export function runTimerRoute(name: string, timer: TimerListener): Route {
  return {
    methods: ['POST'],
    path: `admin/functions/${name}`,
    async handle() {
      const outcome = await timer.run();
      return outcome.ok ? json(200, {}) : json(500, { error: outcome.message });
    },
  };
}

export function statusRoute(functions: HostedFunction[]): Route {
  return {
    methods: ['GET'],
    path: 'admin/host/status',
    handle: () =>
      json(200, { functions: Object.fromEntries(functions.map(({ name, counts }) => [name, counts])) }),
  };
}
