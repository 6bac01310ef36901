import Module from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { messageOf } from '../../../shared/runtime/step/errors.ts';
import {
  CORE_LOG_LEVELS,
  HOOK_NAMES,
  type CoreApi,
  type FunctionMetadata,
  type Handler,
  type Hook,
  type HookName,
  type ProgrammingModel,
} from './core-api.ts';
import { log } from './log.ts';
import { parseFile } from './parse.ts';

export interface Registration {
  metadata: FunctionMetadata;
  handler: Handler;
}

export interface App {
  model: ProgrammingModel;
  registrations: Registration[];
  runHooks(name: HookName, context: object): Promise<void>;
  terminate(): Promise<void>;
}

/** Covers ES modules too, since the library is CommonJS and bundles reach `require` through createRequire. */
function supplyCore(core: CoreApi): void {
  const prototype = Module.prototype as { require: (this: unknown, id: string) => unknown };
  const original = prototype.require;
  prototype.require = function (id) {
    return id === '@azure/functions-core' ? core : original.call(this, id);
  };
}

async function explainFailure(step: string, work: Promise<unknown>): Promise<void> {
  try {
    await work;
  } catch (error) {
    throw new Error(`${step} failed: ${messageOf(error)}`, { cause: error });
  }
}

/** Loads the app's entry point, collects what it registers and runs its appStart hooks. */
export async function startApp(directory: string): Promise<App> {
  const { main } = await parseFile(z.object({ main: z.string() }), join(directory, 'package.json'));
  const entryPoint = resolve(directory, main);
  const registrations = new Map<string, Registration>();
  const hooks = new Map<string, Set<Hook>>(HOOK_NAMES.map((name) => [name, new Set()]));
  let model: ProgrammingModel | undefined;

  supplyCore({
    setProgrammingModel(chosen) {
      model = chosen;
    },
    registerFunction(metadata, handler) {
      const key = metadata.name.toLowerCase();
      if (registrations.has(key)) throw new Error(`Two functions are named '${metadata.name}'.`);
      registrations.set(key, { metadata, handler });
    },
    registerHook(name, hook) {
      const registered = hooks.get(name);
      if (!registered) throw new Error(`The local host does not support ${name} hooks.`);
      registered.add(hook);
      return { dispose: () => registered.delete(hook) };
    },
    log: (level, _category, message) => log(CORE_LOG_LEVELS[level], message),
  });
  const runHooks = async (name: HookName, context: object): Promise<void> => {
    for (const hook of hooks.get(name) ?? []) await hook(context);
  };
  const appContext = { hookData: {} };

  await explainFailure(`Loading ${entryPoint}`, import(pathToFileURL(entryPoint).href));
  await explainFailure('An appStart hook', runHooks('appStart', appContext));
  if (!model || registrations.size === 0) throw new Error(`${entryPoint} registers no functions.`);
  if ('HttpUri' in (await model.getCapabilities({}))) {
    throw new Error('The local host does not support HTTP streaming.');
  }

  return {
    model,
    registrations: [...registrations.values()],
    runHooks,
    terminate: () => explainFailure('An appTerminate hook', runHooks('appTerminate', appContext)),
  };
}
