// Where each API wants an imported slice, and how it ties the slice to its service.
import type { EndpointSlice } from '../../api/in-member.ts';
import type { KubeObject } from '../../api/object.ts';
import type { EndpointSliceImport } from '../../api/records.ts';
import type { Watch, World } from '../../runtime/step/step.ts';
import type { Api } from '../../model/apis.ts';
import type { Site } from '../common/per-member.ts';
import type { Placement } from '../common/placement.ts';

export interface Link {
  labels: Record<string, string>;
  annotations?: Record<string, string | undefined>;
  /** For the port that has none. */
  portName?: string;
  /** kube-proxy follows a Service's trafficDistribution only by these hints. */
  hintsZones?: boolean;
}

export interface Found {
  slice: Placement<EndpointSlice>;
  /** Ours under another name, to go once that one is there. */
  misplaced?: EndpointSlice[];
  /** Undefined while the member has nothing to tie the slice to. */
  link: Link | undefined;
}

export interface Destination {
  api: Api;
  /** The annotation that names a slice's record. */
  source: string;
  /** The record that a slice was made from, if it is one of ours. */
  recordNameOf(slice: KubeObject): string | undefined;
  /** They announce `namespace/name` of the service whose link may have changed. */
  watches: Watch[];
  find(
    world: World,
    site: Site,
    name: string,
    record: Promise<EndpointSliceImport | undefined>,
  ): Promise<Found>;
}
