// Objects as a user would write them in YAML, and the kinds by which KubeClient reads them whole.
import * as z from 'zod';
import { foreignKind } from '../../api/foreign.ts';
import { ANNOTATION } from '../../api/names.ts';
import {
  apiVersionOf,
  fullName,
  type Kind,
  type KubeObject,
  metadata,
  type ObjectName,
} from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';

/** An object to write, or just the name of one. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  [field: string]: unknown;
}

const stored = z.looseObject({ metadata });
export type Stored = z.output<typeof stored>;

/** A kind of which only the metadata is checked, and every other field is kept. */
export function looseKind(apiVersion: string, kind: string, scope: 'Namespaced' | 'Cluster'): Kind<Stored> {
  return foreignKind(apiVersion, kind, scope, stored);
}

export function loosened(kind: Kind): Kind<Stored> {
  return { ...kind, schema: stored };
}

export function kindOf({ apiVersion, kind, metadata: { namespace } }: Manifest): Kind<Stored> {
  return looseKind(apiVersion, kind, namespace ? 'Namespaced' : 'Cluster');
}

export function nameOf({ metadata: { name, namespace = '' } }: Manifest): ObjectName {
  return { namespace, name };
}

export function named(kind: Kind, name: string, namespace?: string): Manifest {
  return { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata: { name, namespace } };
}

export function describe(manifest: Manifest): string {
  return `${manifest.kind} ${fullName(nameOf(manifest))}`;
}

/** The object that a manifest names, as the cluster has it. */
export function lookUp(cluster: KubeClient, manifest: Manifest): Promise<Stored | undefined> {
  return cluster.get(kindOf(manifest), nameOf(manifest));
}

/** The member that `join` made this object for. */
export function madeFor(object: KubeObject | undefined): string | undefined {
  return object?.metadata.annotations[ANNOTATION.madeFor];
}
