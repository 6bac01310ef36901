import type { CustomKind } from './crd.ts';
import { Member } from './member.ts';
import { ClusterSetService, StandardExport, StandardImport } from './multicluster.ts';
import {
  EndpointSliceExport,
  EndpointSliceImport,
  InternalServiceExport,
  InternalServiceImport,
} from './records.ts';
import { MultiClusterService, ServiceExport, ServiceImport } from './services.ts';
import { SharingPolicy } from './sharing-policy.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from './traffic-manager.ts';

const FLEET_KINDS = [ServiceExport, ServiceImport, MultiClusterService];

export const MEMBER_KINDS: readonly CustomKind[] = [...FLEET_KINDS, StandardExport, StandardImport];

export const HUB_KINDS: readonly CustomKind[] = [
  ...FLEET_KINDS,
  InternalServiceExport,
  InternalServiceImport,
  EndpointSliceExport,
  EndpointSliceImport,
  TrafficManagerProfile,
  TrafficManagerBackend,
  Member,
  ClusterSetService,
  SharingPolicy,
];
