import type { Registry } from '@prometheus-io/client';
import type { LineWriter } from './log.ts';
import type { CommonSettings } from '../settings/settings.ts';
import { Trace } from './trace.ts';

export interface TelemetryOptions {
  program: 'functions' | 'relay';
  settings: CommonSettings;
  /** The instruments that the Prometheus route serves. */
  registry: Registry;
  metricsEveryMs: number;
}

export interface Telemetry {
  trace: Trace;
  exportLog: LineWriter;
  /** Sends what is buffered, for a few seconds at most. It never throws. */
  flush(): Promise<void>;
}

const OFF: Telemetry = { trace: Trace.NONE, exportLog: () => undefined, flush: () => Promise.resolve() };

/** With nowhere to export to, the SDK is not even loaded. */
export async function startTelemetry(options: TelemetryOptions): Promise<Telemetry> {
  const { applicationInsights, otlpEndpoint } = options.settings.telemetry;
  if (!applicationInsights && !otlpEndpoint) return OFF;
  const { startSdk } = await import('./sdk.ts');
  return startSdk(options);
}
