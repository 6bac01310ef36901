import type { Registry } from '@prometheus-io/client';
import type { LineWriter } from './log.ts';
import type { CommonSettings } from '../settings/settings.ts';
import type { Trace } from './trace.ts';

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
