import { expect, onTestFinished } from 'vitest';
import { clientConfig } from '../../infra/local/clusters.ts';
import { contentsOf } from '../../shared/cli/leave/contents.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { test } from '../support/fleet.ts';

test('the contents of a namespace have each kind once, whichever versions of its group serve it', async ({
  fleet,
  site,
}) => {
  // The group prefers v1beta1. Both versions serve the export, and only v1alpha1 serves the other.
  await site.members[0].create(site.serviceExport(), site.multiClusterService('web', {}));
  const cluster = new KubeClient(clientConfig(fleet.members[0], 'admin'), { role: 'member' });
  onTestFinished(() => cluster.close());
  const kinds = async () =>
    (await contentsOf(cluster, site.namespace))
      .map(({ kind }) => kind.kind)
      .filter((kind) => kind !== 'Event')
      .sort();
  await expect.poll(kinds).toEqual(['ConfigMap', 'MultiClusterService', 'ServiceAccount', 'ServiceExport']);
});
