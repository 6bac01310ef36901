// One profile with all its backends. Azure has no ETags, so their writes must share a session.
import { primary } from '../../runtime/step/watch.ts';
import { fullName } from '../../api/object.ts';
import { serviceOfBackend, TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import type { Step } from '../../runtime/step/step.ts';
import { exporterWatches } from './exporters.ts';
import { keyOfBackend, observe, type Observed } from './observe.ts';
import { plan } from './plan.ts';

export const trafficStep: Step<Observed> = {
  name: 'traffic',
  enabled: (policy) => policy.trafficManager,
  // Not status or finalizers: waking on our own writes would double the calls to Azure.
  watches: [
    primary(TrafficManagerProfile, {
      key: ({ metadata }) => metadata,
      changesWhen: ({ metadata }) => metadata.generation,
    }),
    primary(TrafficManagerBackend, {
      key: keyOfBackend,
      dependsOn: (backend) => [fullName(serviceOfBackend(backend))],
      changesWhen: ({ metadata }) => metadata.generation,
    }),
    ...exporterWatches,
  ],
  observe,
  plan,
};
