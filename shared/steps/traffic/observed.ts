// What a pass has read about a profile and its backends.
import type { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import type { ProfileRead } from '../../azure/traffic-manager.ts';
import type { Failure } from '../../runtime/step/outcome.ts';
import type { Exporters } from './exporters.ts';

export interface ObservedBackend {
  backend: TrafficManagerBackend;
  source: Exporters | { failure: Failure };
}

export interface ObservedProfile {
  object: TrafficManagerProfile;
  azure: ProfileRead;
}
