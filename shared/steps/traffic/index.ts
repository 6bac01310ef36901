// One profile with all its backends. Azure has no ETags, so their writes must share a session.
import { fullName } from '../../api/object.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import { type Step, watch } from '../../runtime/step/step.ts';
import { exporterWatches } from './exporters.ts';
import { keyOfBackend, observe, type Observed, serviceOfBackend } from './observe.ts';
import { plan } from './plan.ts';

export const trafficStep: Step<Observed> = {
  name: 'traffic',
  enabled: (policy) => policy.trafficManager,
  // Not status or finalizers: waking on our own writes would double the calls to Azure.
  watches: [
    watch({
      kind: TrafficManagerProfile,
      key: ({ metadata }) => metadata,
      matters: ({ metadata }) => metadata.generation,
    }),
    watch({
      kind: TrafficManagerBackend,
      key: keyOfBackend,
      follows: (backend) => [fullName(serviceOfBackend(backend))],
      matters: ({ metadata }) => metadata.generation,
    }),
    ...exporterWatches,
  ],
  observe,
  plan,
};
