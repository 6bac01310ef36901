import { startApp } from './app.ts';
import { readHostJson } from './host-json.ts';
import { HostedFunction } from './hosted-function.ts';
import { functionRoute, runTimerRoute, statusRoute } from './http-routes.ts';
import { serve } from './http-server.ts';
import { QueueListener } from './service-bus/listener.ts';
import { TimerListener } from './timer.ts';

export interface Host {
  url: string;
  /** Takes no new work, lets running invocations finish and settle, then runs the appTerminate hooks. */
  stop(): Promise<void>;
}

export async function startHost(appDirectory: string, port: number): Promise<Host> {
  const options = await readHostJson(appDirectory);
  const app = await startApp(appDirectory);
  const functions = app.registrations.map((each) => new HostedFunction(app, each, options.functionTimeoutMs));

  const routes = [statusRoute(functions)];
  const listeners: (QueueListener | TimerListener)[] = [];
  for (const hosted of functions) {
    const { trigger } = hosted;
    switch (trigger.type) {
      case 'serviceBusTrigger':
        listeners.push(new QueueListener(hosted, trigger, options.serviceBus));
        break;
      case 'timerTrigger': {
        const timer = new TimerListener(hosted, trigger);
        listeners.push(timer);
        routes.push(runTimerRoute(hosted.name, timer));
        break;
      }
      case 'httpTrigger':
        routes.push(functionRoute(hosted, trigger, options.routePrefix));
    }
  }

  const server = await serve(routes, port);
  for (const listener of listeners) listener.start();
  return {
    url: server.url,
    async stop() {
      await Promise.all([server, ...listeners].map((part) => part.stop()));
      await app.terminate();
    },
  };
}
