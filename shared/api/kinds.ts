import type { CustomKind } from './crd.ts';
import { Member } from './member.ts';
import {
  EndpointSliceExport,
  EndpointSliceImport,
  InternalServiceExport,
  InternalServiceImport,
} from './records.ts';
import { MultiClusterService, ServiceExport, ServiceImport } from './services.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from './traffic-manager.ts';

export const MEMBER_KINDS: readonly CustomKind[] = [ServiceExport, ServiceImport, MultiClusterService];

export const HUB_KINDS: readonly CustomKind[] = [
  ...MEMBER_KINDS,
  InternalServiceExport,
  InternalServiceImport,
  EndpointSliceExport,
  EndpointSliceImport,
  TrafficManagerProfile,
  TrafficManagerBackend,
  Member,
];
