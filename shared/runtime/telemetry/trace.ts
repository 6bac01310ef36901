import {
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type Tracer,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { messageOf } from '../step/errors.ts';
import { type Fields, type Logger, withFields } from './log.ts';

const KINDS = {
  internal: SpanKind.INTERNAL,
  client: SpanKind.CLIENT,
  producer: SpanKind.PRODUCER,
  consumer: SpanKind.CONSUMER,
};
type Kind = keyof typeof KINDS;

const propagator = new W3CTraceContextPropagator();

/**
 * A place in a trace. It is handed down as an argument: tracking it through async hooks would slow every promise.
 * Spans hold names and redacted errors, never an object's content, a header or a URL.
 */
export class Trace {
  /** Records nothing, as no global provider is registered, but still passes on a trace that it is told of. */
  static readonly NONE = new Trace(trace.getTracer('fleetwire'));
  readonly #tracer: Tracer;
  readonly #context: Context;

  constructor(tracer: Tracer, context = ROOT_CONTEXT) {
    this.#tracer = tracer;
    this.#context = context;
  }

  /** For a message that carries this trace on. */
  get traceparent(): string | undefined {
    const carrier: { traceparent?: string } = {};
    propagator.inject(this.#context, carrier, defaultTextMapSetter);
    return carrier.traceparent;
  }

  /** Within the trace of a message. Without a valid one, spans begin their own. */
  resume(traceparent: string | undefined): Trace {
    return new Trace(this.#tracer, propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter));
  }

  /** A span with no duration, under which later work can go. */
  mark(kind: Kind, name: string, fields: Fields): Trace {
    const inner = this.#begin(kind, name, fields);
    inner.#span?.end();
    return inner;
  }

  async span<T>(kind: Kind, name: string, fields: Fields, work: (inner: Trace) => Promise<T>): Promise<T> {
    const inner = this.#begin(kind, name, fields);
    try {
      return await work(inner);
    } catch (error) {
      inner.fail(error);
      throw error;
    } finally {
      inner.#span?.end();
    }
  }

  note(fields: Fields): void {
    const span = this.#span;
    if (!span?.isRecording()) return;
    for (const [name, value] of Object.entries(fields))
      if (value !== undefined) span.setAttribute(`fleetwire.${name}`, value);
  }

  fail(error: unknown): void {
    const message = messageOf(error);
    this.#span?.setStatus({ code: SpanStatusCode.ERROR, message });
    // Application Insights drops the message of a status.
    this.note({ error: message });
  }

  /** Its lines name this trace. */
  logger(log: Logger): Logger {
    const ids = this.#span?.spanContext();
    return ids && isSpanContextValid(ids)
      ? withFields(log, { traceId: ids.traceId, spanId: ids.spanId })
      : log;
  }

  get #span(): Span | undefined {
    return trace.getSpan(this.#context);
  }

  #begin(kind: Kind, name: string, fields: Fields): Trace {
    const span = this.#tracer.startSpan(name, { kind: KINDS[kind] }, this.#context);
    const inner = new Trace(this.#tracer, trace.setSpan(this.#context, span));
    inner.note(fields);
    return inner;
  }
}
