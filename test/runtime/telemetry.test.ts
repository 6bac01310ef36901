import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { Counter, Gauge, Histogram, Registry } from '@prometheus-io/client';
import { afterEach, describe, expect, onTestFinished, vi } from 'vitest';
import { loopbackCertificate } from '../../infra/local/certificate.ts';
import { packagePath } from '../../shared/cli/common/package-path.ts';
import { againAfter } from '../../shared/runtime/step/outcome.ts';
import { Reconciler } from '../../shared/runtime/reconciler.ts';
import { readRelaySettings } from '../../shared/runtime/settings/settings.ts';
import { startTelemetry } from '../../shared/runtime/telemetry/index.ts';
import { MetricBridge } from '../../shared/runtime/telemetry/metric-bridge.ts';
import { Trace } from '../../shared/runtime/telemetry/trace.ts';
import { azureProfile, meanwhile, quiet, runResync, test, withFault } from '../support/fleet.ts';
import { metric } from '../support/metrics.ts';
import { Model } from '../support/model.ts';
import { startInsights, startOtlp } from './collectors.ts';

const TRACE_ID = 'a'.repeat(32);
const PARENT = `00-${TRACE_ID}-${'b'.repeat(16)}-01`;
const ERROR = 2;

afterEach(() => void vi.useRealTimers());

describe('metrics', () => {
  function instruments(metricsAs) {
    const registry = new Registry();
    const common = { help: 'h', registers: [registry], labelNames: ['step'] };
    const bridge = new MetricBridge(registry, metricsAs);
    new Gauge({ ...common, name: 'nodejs_own' }).set(1);
    return {
      counter: new Counter({ ...common, name: 'fleet_total' }),
      gauge: new Gauge({ ...common, name: 'fleet_gauge' }),
      histogram: new Histogram({ ...common, name: 'fleet_seconds', buckets: [1, 5] }),
      collect: async () => {
        const { scopeMetrics } = (await bridge.collect()).resourceMetrics;
        return Object.fromEntries(
          (scopeMetrics[0]?.metrics ?? []).flatMap(({ descriptor, dataPoints }) =>
            dataPoints.map(({ attributes, value }) => [`${descriptor.name} ${attributes.step}`, value]),
          ),
        );
      },
    };
  }
  const spread = (sum, ...counts) => ({
    sum,
    count: counts.reduce((a, b) => a + b),
    buckets: { boundaries: [1, 5], counts },
  });

  test('as totals, each series is sent each time, from zero and until it is removed', async () => {
    const { counter, gauge, histogram, collect } = instruments('totals');
    counter.inc({ step: 'a' }, 0);
    gauge.set({ step: 'a' }, 4);
    histogram.zero({ step: 'a' });
    expect(await collect()).toEqual({
      'fleet_total a': 0,
      'fleet_gauge a': 4,
      'fleet_seconds a': spread(0, 0, 0, 0),
    });
    gauge.remove({ step: 'a' });
    counter.inc({ step: 'a' }, 2);
    for (const seconds of [1, 2, 3, 9]) histogram.observe({ step: 'a' }, seconds);
    await collect();
    expect(await collect()).toEqual({ 'fleet_total a': 2, 'fleet_seconds a': spread(15, 1, 2, 1) });
  });

  test('as changes, counts add up to the totals, even over a reset, and a still series costs nothing', async () => {
    const { counter, histogram, collect } = instruments('changes');
    counter.inc({ step: 'a' }, 5);
    counter.inc({ step: 'still' }, 0);
    histogram.observe({ step: 'a' }, 2);
    expect(await collect()).toEqual({ 'fleet_total a': 5, 'fleet_seconds a': spread(2, 0, 1, 0) });
    expect(await collect()).toEqual({});
    counter.inc({ step: 'a' }, 2);
    histogram.observe({ step: 'a' }, 9);
    expect(await collect()).toEqual({ 'fleet_total a': 2, 'fleet_seconds a': spread(9, 0, 0, 1) });
    counter.reset();
    counter.inc({ step: 'a' });
    expect(await collect()).toEqual({ 'fleet_total a': 1 });
  });

  test('as changes, a still gauge is repeated each time if it has no labels, and otherwise every 15 minutes', async () => {
    const { gauge, collect } = instruments('changes');
    gauge.set(1);
    gauge.set({ step: 'a' }, 1);
    await collect();
    expect(await collect()).toEqual({ 'fleet_gauge undefined': 1 });
    gauge.set({ step: 'a' }, 0);
    expect(await collect()).toHaveProperty(['fleet_gauge a'], 0);
    vi.setSystemTime(Date.now() + 15 * 60_000);
    expect(await collect()).toHaveProperty(['fleet_gauge a'], 0);
  });
});

describe('traces', () => {
  /** Handles one message whose pass is `work`. */
  async function handled(traceparent, work, root?) {
    const exporter = new InMemorySpanExporter();
    const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer(
      't',
    );
    const [model, sent] = [new Model(), []];
    const step = { name: 'probe', watches: [], observe: work, plan: (outcome) => ({ stages: [], outcome }) };
    const queue = { send: (envelope) => Promise.resolve(void sent.push(envelope)) };
    const reconciler = new Reconciler({
      ...model.setting,
      steps: [step],
      queue,
      resyncMs: 300_000,
      slots: 1,
    });
    await reconciler.handle(
      { v: 1, step: 'probe', key: 'shop/web' },
      model.log,
      (root ?? new Trace(tracer)).resume(traceparent),
    );
    return { sent, logs: model.logs, spans: exporter.getFinishedSpans() };
  }
  const failing = () => Promise.reject(new Error('refused Bearer hunter2hunter2'));

  test('a retry and the log stay in the trace, and a span holds no secret', async () => {
    const { sent, logs, spans } = await handled(PARENT, failing);
    const { spanId } = spans.at(-1).spanContext();
    expect(sent).toMatchObject([{ traceparent: `00-${TRACE_ID}-${spanId}-01` }]);
    expect(logs).toMatchObject([{ traceId: TRACE_ID, spanId }]);
    expect(spans.map(({ status }) => status)).toEqual(
      Array(2).fill({ code: ERROR, message: 'refused Bearer [redacted]' }),
    );
    expect(JSON.stringify(spans.map(({ attributes, events }) => [attributes, events]))).not.toContain(
      'hunter2',
    );
  });

  test('a timer begins a new trace, so that none goes on for ever', async () => {
    const { sent } = await handled(PARENT, () => Promise.resolve(againAfter(1000)));
    expect(sent).toMatchObject([{ traceparent: undefined }]);
  });

  test.for([undefined, '', 'nonsense'])(
    'a message with the context %j is handled in a trace of its own',
    async (parent) => {
      const { spans } = await handled(parent, failing);
      expect(spans.at(-1)).toMatchObject({ name: 'reconcile probe', parentSpanContext: undefined });
    },
  );

  test("the relay's choice not to sample holds for the pass and its retry", async () => {
    const { spans, sent } = await handled(PARENT.replace(/01$/, '00'), failing);
    expect([spans, sent[0].traceparent]).toEqual([[], expect.stringMatching(`^00-${TRACE_ID}-.*-00$`)]);
  });

  test('with no exporter, messages and lines carry nothing extra', async () => {
    const { sent, logs } = await handled(undefined, failing, Trace.NONE);
    expect([sent[0].traceparent, logs[0].traceId]).toEqual([undefined, undefined]);
  });

  test.for([
    ['0', 0],
    ['', 20],
  ])('FLEETWIRE_TRACE_RATIO=%j keeps %d of 20 traces', async ([ratio, kept]) => {
    const otlp = await startOtlp();
    onTestFinished(otlp.close);
    const settings = readRelaySettings({
      FLEETWIRE_HUB_KUBECONFIG: 'unused',
      FLEETWIRE_SERVICE_BUS: 'Endpoint=sb://127.0.0.1:1;SharedAccessKey=k',
      OTEL_EXPORTER_OTLP_ENDPOINT: `${otlp.url}/`,
      FLEETWIRE_TRACE_RATIO: ratio,
    });
    const telemetry = await startTelemetry({
      program: 'relay',
      settings,
      registry: new Registry(),
      metricsEveryMs: 60_000,
    });
    for (let count = 0; count < 20; count++) telemetry.trace.mark('consumer', 'watch', {});
    await telemetry.flush();
    expect(otlp.spans).toHaveLength(kept);
  });
});

test("the bundled exporter has no client for Microsoft's settings host, which later versions poll unasked", () => {
  expect(/ConfigurationWorker/.test(readFileSync(packagePath('dist/relay.js'), 'utf8'))).toBe(false);
});

test('the built programs export one trace from a watch event to the last write, with their logs and metrics', async ({
  fleet,
  hub,
  shop,
}) => {
  const certificate = await loopbackCertificate();
  const [otlp, insights] = [await startOtlp(), await startInsights(certificate)];
  onTestFinished(() => Promise.all([otlp.close(), insights.close()]));
  const caFile = join(fleet.logDir, 'insights.pem');
  await writeFile(caFile, certificate.cert);
  const settings = {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    APPLICATIONINSIGHTS_CONNECTION_STRING: insights.connectionString,
    NODE_EXTRA_CA_CERTS: caFile,
    NODE_OPTIONS: `--import ${import.meta.resolve('./loopback-only.ts')}`,
  };
  const rows = (type) =>
    insights.rows
      .filter(({ data }) => data.baseType === type)
      .map(({ tags, data }) => ({ tags, ...data.baseData }));
  const added = (name, labels = {}) =>
    rows('MetricData')
      .filter(
        ({ metrics, properties }) =>
          metrics[0].name === name &&
          Object.entries(labels).every(([key, value]) => properties[key] === value),
      )
      .reduce((sum, { metrics }) => sum + metrics[0].value, 0);

  await meanwhile(fleet.functions, settings, async () => {
    await meanwhile(fleet.relay, settings, async () => {
      await quiet(fleet);
      await withFault(
        fleet,
        { method: 'PUT', status: 500, message: 'Bearer hunter2hunter2', times: 2 },
        async () => {
          const profile = await hub.create(shop.profile());
          await expect.poll(() => azureProfile(fleet, profile)).toBeDefined();
        },
      );
      await quiet(fleet);
      expect(fleet.relay.output()).toContain('Kept to loopback');
      expect(await fleet.relay.stop()).toBe(0);
    });
    await quiet(fleet);

    // A resync returns only when all is sent. Twice, to show that no count is sent again.
    for (let runs = 0; runs < 2; runs++) await runResync(fleet);
    expect(added('fleet_workload_reconcile_errors_total', { controller: 'traffic' })).toBe(2);
    expect(added('fleet_workload_reconcile_total', { controller: 'resync', result: 'success' })).toBe(
      await metric(
        `${fleet.functions.url}/api/health?format=prometheus`,
        'fleet_workload_reconcile_total{controller="resync",result="success"}',
      ),
    );

    insights.status = 403;
    await runResync(fleet);
    expect(fleet.functions.output()).toContain('Application Insights answered 403');
    expect(fleet.functions.output()).toContain('Kept to loopback');
    expect(await fleet.functions.stop()).toBe(0);
  });

  const parentOf = (span) => otlp.spans.find(({ spanId }) => spanId === span.parentSpanId);
  const path = (span) => (span ? [...path(parentOf(span)), `${span.service} ${span.name}`] : []);
  const creations = otlp.spans.filter(({ name }) => name === 'azure createProfile');
  expect(creations.map(({ status }) => status.code === ERROR)).toEqual([true, true, false]);
  const { traceId, parentSpanId } = creations[2];
  expect(path(creations[2]).filter((name, index, all) => name !== all[index - 1])).toEqual([
    'fleetwire-relay watch TrafficManagerProfile',
    'fleetwire-relay send traffic',
    'fleetwire-functions reconcile traffic',
    'fleetwire-functions azure createProfile',
  ]);
  expect(otlp.spans).toContainEqual(
    expect.objectContaining({ name: 'status TrafficManagerProfile', parentSpanId }),
  );
  const retry = otlp.spans.find(
    ({ attributes }) => attributes['fleetwire.attempt'] === 1 && attributes['fleetwire.key'] === shop.key,
  );
  expect(parentOf(retry)).toMatchObject({ name: 'reconcile traffic', status: { code: ERROR } });

  expect(otlp.logs.find((line) => line.spanId === parentSpanId)).toMatchObject({
    traceId,
    body: { stringValue: 'Pass wrote' },
    attributes: { step: 'traffic', key: shop.key },
  });
  expect(otlp.metrics.map(({ name }) => name)).toEqual(
    expect.arrayContaining([
      'fleet_workload_reconcile_time_seconds',
      'fleetwire_relay_watch_up',
      'fleet_networking_traffic_manager_profile_status_last_timestamp_seconds',
    ]),
  );

  const inTrace = (type) => rows(type).filter(({ tags }) => tags['ai.operation.id'] === traceId);
  expect(new Set(inTrace('RequestData').map(({ name }) => name))).toEqual(
    new Set(['watch TrafficManagerProfile', 'reconcile traffic']),
  );
  expect(inTrace('RemoteDependencyData').map(({ name }) => name)).toContain('azure createProfile');
  expect(inTrace('MessageData').at(-1)).toMatchObject({
    message: 'Pass wrote',
    properties: { key: shop.key },
  });
  expect(
    rows('MetricData').find(({ metrics }) => metrics[0].name === 'fleetwire_relay_leader').tags,
  ).toMatchObject({ 'ai.cloud.role': 'fleetwire-relay' });
  expect(fleet.arm.issuedTokens()).toEqual(expect.arrayContaining([...insights.tokens]));
  expect(JSON.stringify([otlp, insights.rows])).not.toMatch(
    new RegExp(['hunter2', ...Object.values(fleet.hub.tokens), ...fleet.arm.issuedTokens()].join('|')),
  );
});
