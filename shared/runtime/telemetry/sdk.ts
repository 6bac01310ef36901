import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { ROOT_CONTEXT, trace, TraceFlags } from '@opentelemetry/api';
import { type LogRecord, SeverityNumber } from '@opentelemetry/api-logs';
import { setGlobalErrorHandler } from '@opentelemetry/core';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
} from '@opentelemetry/sdk-trace-base';
import manifest from '../../../package.json' with { type: 'json' };
import { connectCredential } from '../settings/connect.ts';
import { messageOf } from '../step/errors.ts';
import { type Fields, jsonLogger, type Level, onceAMinute } from './log.ts';
import type { CommonSettings } from '../settings/settings.ts';
import type { Destination } from './destination.ts';
import { MetricBridge } from './metric-bridge.ts';
import type { Telemetry, TelemetryOptions } from './telemetry.ts';
import { Trace } from './trace.ts';

/** Short, since an instance that is scaled in may get no warning. A full buffer drops what is new. */
const BATCHES = { scheduledDelayMillis: 2000, maxQueueSize: 2048 };
const FLUSH_TIMEOUT_MS = 3000;
const SEVERITIES = { info: SeverityNumber.INFO, warn: SeverityNumber.WARN, error: SeverityNumber.ERROR };

async function destinationsOf(settings: CommonSettings): Promise<Destination[]> {
  const { applicationInsights, otlpEndpoint } = settings.telemetry;
  const destinations: Destination[] = [];
  if (otlpEndpoint) destinations.push((await import('./otlp.ts')).otlp(otlpEndpoint));
  if (applicationInsights) {
    const { azureMonitor } = await import('./azure-monitor.ts');
    destinations.push(azureMonitor(applicationInsights, connectCredential(settings)));
  }
  return destinations;
}

/** From the line, because that has been redacted. */
function recordOf(level: Level, line: string): LogRecord {
  const { message, traceId, spanId, ...attributes } = JSON.parse(line) as Fields;
  delete attributes.time;
  delete attributes.level;
  const ids = { traceId: String(traceId), spanId: String(spanId), traceFlags: TraceFlags.NONE };
  const context = traceId ? trace.setSpanContext(ROOT_CONTEXT, ids) : ROOT_CONTEXT;
  return { severityNumber: SEVERITIES[level], severityText: level, body: message, attributes, context };
}

/** Registers no global provider, patches no module, and runs no detector but the one for OTEL_RESOURCE_ATTRIBUTES. */
export async function startSdk({
  program,
  settings,
  registry,
  metricsEveryMs,
}: TelemetryOptions): Promise<Telemetry> {
  const [local, isDue] = [jsonLogger((level, line) => console[level](line)), onceAMinute()];
  setGlobalErrorHandler((error) => {
    if (isDue()) local.warn('Telemetry could not be exported', { error: messageOf(error) });
  });

  const destinations = await destinationsOf(settings);
  const service = resourceFromAttributes({
    'service.name': `fleetwire-${program}`,
    'service.version': manifest.version,
    'service.instance.id': `${hostname()}-${process.pid}`,
  });
  const resource = defaultResource()
    .merge(service)
    .merge(detectResources({ detectors: [envDetector] }));
  const spans = new BasicTracerProvider({
    resource,
    sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(settings.telemetry.traceRatio) }),
    spanProcessors: destinations.map((to) => new BatchSpanProcessor(to.spans, BATCHES)),
  });
  const logs = new LoggerProvider({
    resource,
    processors: destinations.map((to) => new BatchLogRecordProcessor({ exporter: to.logs, ...BATCHES })),
  });
  const metrics = new MeterProvider({
    resource,
    readers: destinations.map(
      (to) =>
        new PeriodicExportingMetricReader({
          exporter: to.metrics,
          exportIntervalMillis: metricsEveryMs,
          metricProducers: [new MetricBridge(registry, to.metricsAs)],
        }),
    ),
  });
  const logger = logs.getLogger('fleetwire');
  return {
    trace: new Trace(spans.getTracer('fleetwire')),
    exportLog: (level, line) => logger.emit(recordOf(level, line)),
    async flush() {
      const flushed = Promise.allSettled([spans, logs, metrics].map((provider) => provider.forceFlush()));
      await Promise.race([flushed, setTimeout(FLUSH_TIMEOUT_MS, undefined, { ref: false })]);
    },
  };
}
