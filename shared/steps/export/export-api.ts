import type { HasConditions } from '../../api/conditions.ts';
import type { Kind } from '../../api/object.ts';
import type { Plan } from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import type { Api } from '../../model/apis.ts';
import type { Observed } from './observe.ts';

/** One API's ServiceExport: which Services it takes, and what it is told. */
export interface ExportApi<E extends HasConditions = HasConditions> {
  api: Api;
  kind: Kind<E>;
  plan(observed: Observed<E>, pass: Pass): Plan;
}
