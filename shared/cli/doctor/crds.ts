import * as z from 'zod';
import { type CustomKind, customResourceDefinition } from '../../api/crd.ts';
import { CustomResourceDefinition, type SchemaNode } from '../../api/foreign.ts';
import { type Kind, resourceOf } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { lookUp, named } from '../common/manifest.ts';
import { someOf } from '../inspect/output.ts';
import { broken, type Node, ok, warning } from '../inspect/tree.ts';

type Schema = SchemaNode & { items?: Schema };

const versions = z.object({
  spec: z.object({
    versions: z.array(
      z.object({
        name: z.string(),
        served: z.boolean(),
        schema: z.object({ openAPIV3Schema: z.custom<Schema>() }),
      }),
    ),
  }),
});

const schemaIn = (crd: unknown, { version }: Kind): Schema | undefined =>
  versions.safeParse(crd).data?.spec.versions.find(({ name, served }) => served && name === version)?.schema
    .openAPIV3Schema;

function missingFields(ours: Schema | undefined, theirs: Schema | undefined, path = ''): string[] {
  if (ours?.items) return missingFields(ours.items, theirs?.items, path);
  return Object.entries(ours?.properties ?? {}).flatMap(([field, schema]) => {
    const installed = theirs?.properties?.[field];
    return installed ? missingFields(schema, installed, `${path}${field}.`) : [path + field];
  });
}

export async function checkCrds(
  cluster: KubeClient,
  kinds: readonly CustomKind[],
  install: string,
): Promise<Node[]> {
  const findings = await Promise.all(
    kinds.map(async (kind): Promise<Node[]> => {
      const resource = resourceOf(kind);
      const crd = await lookUp(cluster, named(CustomResourceDefinition, resource));
      if (!crd) return [broken('CRDMissing', `The CRD ${resource} is missing`, install)];
      const schema = schemaIn(crd, kind);
      if (!schema)
        return [broken('CRDVersion', `The CRD ${resource} does not serve ${kind.version}`, install)];
      const missing = missingFields(schemaIn(customResourceDefinition(kind), kind), schema).filter(
        (path) => path.includes('.') || ['spec', 'status'].includes(path),
      );
      const text = `The CRD ${resource} lacks ${someOf(missing)}, so the features that need them are off`;
      return missing.length > 0 ? [warning('CRDOutdated', text, install)] : [];
    }),
  );
  return findings.flat().length > 0
    ? findings.flat()
    : [ok(`The ${kinds.length} CRDs are installed and current`)];
}
