import { app } from '@azure/functions';
import { createFunctionApp } from '../shared/runtime/function-app.ts';
import { readFunctionSettings } from '../shared/runtime/settings/settings.ts';
import { STEPS } from '../shared/steps/index.ts';

// Made while loading, so that a bad setting stops start-up instead of failing every message.
export const fleetwire = await createFunctionApp(readFunctionSettings(process.env), STEPS);

app.hook.appTerminate(() => fleetwire.close());
