// What telemetry costs at start-up, with no fleet to serve. Linux only. It takes the folder of another build, if given.
import { readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listenOnLoopback } from '../../infra/local/arm/http.ts';
import { startIdentityService } from '../../infra/local/arm/identity.ts';
import { loopbackCertificate } from '../../infra/local/certificate.ts';
import { Children } from '../../infra/local/child.ts';
import { startServiceBus } from '../../infra/local/service-bus/index.ts';
import { packagePath } from '../../shared/cli/common/package-path.ts';
import { startInsights, startOtlp } from './collectors.ts';

const RUNS = 7;
const root = process.argv[2] ?? packagePath();
const dir = await mkdtemp(join(tmpdir(), 'fleetwire-footprint-'));
const certificate = await loopbackCertificate();
await writeFile(join(dir, 'ca.pem'), certificate.cert);
const hub = await listenOnLoopback(createServer(certificate));
const [identity, queue] = [await startIdentityService(), await startServiceBus({ queue: 'reconcile' })];
const [otlp, insights] = [await startOtlp(), await startInsights(certificate)];

const common = {
  FLEETWIRE_HUB_SERVER: `https://127.0.0.1:${hub.port}`,
  FLEETWIRE_SERVICE_BUS: queue.connectionString,
  FLEETWIRE_TRAFFIC_MANAGER: 'false',
  FLEETWIRE_LISTEN: '127.0.0.1:0',
  IDENTITY_ENDPOINT: identity.endpoint,
  IDENTITY_HEADER: identity.header,
  NODE_EXTRA_CA_CERTS: join(dir, 'ca.pem'),
};
const exporters = {
  none: {},
  OTLP: { OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url },
  'Application Insights': { APPLICATIONINSIGHTS_CONNECTION_STRING: insights.connectionString },
};
const programs = {
  functions: [join(root, 'dist/functions-host.js'), '--app', root],
  relay: [join(root, 'dist/relay.js')],
};

/** Processor time, because it varies less than the clock's on a busy machine. */
async function start(args, env) {
  const launch = { name: args[0], command: process.execPath, args, env, logFile: join(dir, 'log') };
  const { child } = await new Children().start(launch, (one) =>
    one.until(() => /host ready|Listening/.exec(one.output()) ?? undefined),
  );
  const read = (file) => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
  const [user, system] = read('stat').split(' ').slice(13).map(Number);
  const megabytes = Math.round(Number(/VmRSS:\s*(\d+)/.exec(read('status'))?.[1]) / 1024);
  await child.stop('SIGKILL');
  return { ms: (user + system) * 10, megabytes };
}

for (const [program, args] of Object.entries(programs)) {
  for (const [exporter, settings] of Object.entries(exporters)) {
    const runs = [];
    while (runs.length < RUNS) runs.push(await start(args, { ...common, ...settings }));
    const median = (field) => runs.map((run) => run[field]).sort((a, b) => a - b)[(RUNS - 1) / 2];
    console.log(`${program}, exporting to ${exporter}: ${median('ms')} ms, ${median('megabytes')} MB`);
  }
}
await Promise.all([
  hub.close(),
  identity.stop(),
  queue.stop(),
  otlp.close(),
  insights.close(),
  rm(dir, { recursive: true }),
]);
