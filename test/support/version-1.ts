import { N } from './manifests.ts';

const ADDED = ['imported-service', 'source-record', 'source-revision', 'writes'].map(
  (name) => `fleetwire.dev/${name}`,
);

/** Gives a model's copies and imported slices the shape in which version 1 stored them. */
export function leaveAsVersion1({ hub }, importer) {
  for (const copy of hub.all('EndpointSliceImport'))
    hub.edit(copy, ({ metadata }) => (metadata.finalizers = [`${N}/endpointsliceimport-cleanup`]));
  for (const slice of importer.all('EndpointSlice'))
    importer.edit(slice, ({ metadata: { annotations } }) => {
      for (const key of ADDED) Reflect.deleteProperty(annotations, key);
      annotations['fleetwire.dev/source-generation'] = '7';
    });
}
