import type { Telemetry, TelemetryOptions } from './telemetry.ts';
import { Trace } from './trace.ts';

const OFF: Telemetry = { trace: Trace.NONE, exportLog: () => undefined, flush: () => Promise.resolve() };

/** With nowhere to export to, the SDK is not even loaded. */
export async function startTelemetry(options: TelemetryOptions): Promise<Telemetry> {
  const { applicationInsights, otlpEndpoint } = options.settings.telemetry;
  if (!applicationInsights && !otlpEndpoint) return OFF;
  const { startSdk } = await import('./sdk.ts');
  return startSdk(options);
}
