// The exporter's version is pinned: from 1.0.0-beta.45 it polls a settings host of Microsoft's, with no way to say no.
import type { PipelinePolicy } from '@azure/core-rest-pipeline';
import type { TokenCredential } from '@azure/identity';
import {
  AI_OPERATION_NAME,
  type AzureMonitorExporterOptions,
  AzureMonitorLogExporter,
  AzureMonitorMetricExporter,
  AzureMonitorTraceExporter,
} from '@azure/monitor-opentelemetry-exporter';
import { SpanKind } from '@opentelemetry/api';
import { globalErrorHandler } from '@opentelemetry/core';
import { messageOf } from '../step/errors.ts';
import type { Destination } from './destination.ts';

/** The exporter has no options for these. The first two would ask the metadata service and report to Microsoft. */
const TURNED_OFF = [
  'APPLICATION_INSIGHTS_NO_STATSBEAT',
  'APPLICATIONINSIGHTS_SDKSTATS_DISABLED',
  'APPLICATIONINSIGHTS_OPENTELEMETRY_RESOURCE_METRIC_DISABLED',
];

/** Without offline storage the exporter calls most failures a success, a missing role among them. */
const reportFailures: PipelinePolicy = {
  name: 'reportFailures',
  async sendRequest(request, next) {
    const response = await next(request).catch((error: unknown) => {
      globalErrorHandler(`Application Insights did not answer: ${messageOf(error)}`);
      throw error;
    });
    if (response.status >= 400) globalErrorHandler(`Application Insights answered ${response.status}`);
    return response;
  },
};

/** A consumer's span becomes a request, which the exporter leaves nameless unless an attribute names it. */
class NamingTraceExporter extends AzureMonitorTraceExporter {
  override export(...[spans, done]: Parameters<AzureMonitorTraceExporter['export']>): Promise<void> {
    for (const { kind, attributes, name } of spans)
      if (kind === SpanKind.CONSUMER) attributes[AI_OPERATION_NAME] = name;
    return super.export(spans, done);
  }
}

export function azureMonitor(connectionString: string, credential: TokenCredential): Destination {
  for (const name of TURNED_OFF) process.env[name] = 'true';
  const options: AzureMonitorExporterOptions = {
    connectionString,
    credential,
    // An instance's disk goes with it, and the relay's is read-only.
    disableOfflineStorage: true,
    additionalPolicies: [{ policy: reportFailures, position: 'perCall' }],
  };
  return {
    spans: new NamingTraceExporter(options),
    logs: new AzureMonitorLogExporter(options),
    metrics: new AzureMonitorMetricExporter(options),
    // It adds up what it is sent, and bills by the row.
    metricsAs: 'changes',
  };
}
