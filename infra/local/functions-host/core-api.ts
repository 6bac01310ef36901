// The part of `@azure/functions-core` that `@azure/functions` uses. Azure's worker supplies it; npm has no copy.
import type { Level } from './log.ts';

export const CORE_LOG_LEVELS = {
  trace: 'trace',
  debug: 'debug',
  information: 'info',
  warning: 'warn',
  error: 'error',
  critical: 'error',
} as const satisfies Record<string, Level>;

export type CoreLog = (level: keyof typeof CORE_LOG_LEVELS, category: string, message: string) => void;

export type NullableStrings = Record<string, { value: string }>;

export interface HttpRequestData {
  method: string;
  url: string;
  body: { bytes: Buffer };
  nullableHeaders: NullableStrings;
  nullableParams: NullableStrings;
}

export type TypedData = { string: string } | { json: string } | { bytes: Buffer } | { http: HttpRequestData };

export interface InvocationResponse {
  returnValue?: {
    http?: { statusCode: string; headers: Record<string, string>; body?: { bytes?: Uint8Array } };
  } | null;
}

export interface FunctionMetadata {
  name: string;
  bindings: Record<string, { type: string; direction: string } & Record<string, unknown>>;
  retryOptions?: unknown;
}

export type Handler = (...inputs: unknown[]) => unknown;

export interface CoreInvocationContext {
  invocationId: string;
  metadata: FunctionMetadata;
  request: { inputData: { name: string; data: TypedData }[]; triggerMetadata: Record<string, TypedData> };
  log: CoreLog;
  state?: 'postInvocationHooks';
}

export interface InvocationModel {
  getArguments(): Promise<{ context: unknown; inputs: unknown[] }>;
  invokeFunction(context: unknown, inputs: unknown[], handler: Handler): Promise<unknown>;
  getResponse(context: unknown, result: unknown): Promise<InvocationResponse>;
}

export interface ProgrammingModel {
  getInvocationModel(context: CoreInvocationContext): InvocationModel;
  getCapabilities(capabilities: Record<string, string>): Promise<Record<string, string>>;
}

export const HOOK_NAMES = ['appStart', 'appTerminate', 'preInvocation', 'postInvocation'] as const;
export type HookName = (typeof HOOK_NAMES)[number];
export type Hook = (context: object) => unknown;

export interface CoreApi {
  setProgrammingModel(model: ProgrammingModel): void;
  registerFunction(metadata: FunctionMetadata, handler: Handler): void;
  registerHook(name: string, hook: Hook): { dispose(): void };
  log: CoreLog;
}
