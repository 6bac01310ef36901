// Every write of a pass goes through here, to be checked against the Lease, traced, and shown to its later reads.
import type { ReadCache } from './read-cache.ts';
import { fullName, type Kind, type KubeObject, type ObjectName } from '../../api/object.ts';
import type { Writers } from './apply.ts';
import type { Permit } from './hub-lease.ts';
import type { Fields } from '../telemetry/log.ts';
import { Trace } from '../telemetry/trace.ts';

type ClusterWriter = NonNullable<Writers['hub']>;
type AzureWriter = NonNullable<Writers['trafficManager']>;

export interface Oversight {
  permit?: Permit;
  trace?: Trace;
}

async function overseen<T>(
  { permit, trace = Trace.NONE }: Oversight,
  name: string,
  fields: Fields,
  write: (span: Trace) => Promise<T>,
): Promise<T> {
  await permit?.check();
  return trace.span('client', name, fields, write);
}

/** `member` is absent for the hub. */
export function clusterWriter(
  client: ClusterWriter,
  cache: ReadCache,
  oversight: Oversight,
  member?: string,
): ClusterWriter {
  const write = async <T extends KubeObject | undefined>(
    verb: string,
    kind: Kind,
    { namespace = '', name = '' }: Partial<ObjectName>,
    run: () => Promise<T>,
  ): Promise<T> => {
    const fields = { cluster: member, object: fullName({ namespace, name }) };
    const stored = await overseen(oversight, `${verb} ${kind.kind}`, fields, run);
    cache.wrote(kind, { namespace, name }, stored);
    return stored;
  };
  return {
    create: (kind, object, signal) =>
      write('create', kind, object.metadata, () => client.create(kind, object, signal)),
    tryCreate: (kind, object, signal) => client.tryCreate(kind, object, signal),
    update: (kind, seen, changes, signal) =>
      write('update', kind, seen, () => client.update(kind, seen, changes, signal)),
    setStatus: (kind, seen, status, signal) =>
      write('status', kind, seen, () => client.setStatus(kind, seen, status, signal)),
    annotate: (kind, seen, values, signal) =>
      write('annotate', kind, seen, () => client.annotate(kind, seen, values, signal)),
    async delete(kind, seen, signal) {
      await write('delete', kind, seen, () => client.delete(kind, seen, signal).then(() => undefined));
    },
  };
}

export function azureWriter(client: AzureWriter, oversight: Oversight): AzureWriter {
  return {
    write(write, signal) {
      const { resourceGroup, name } = write.profile;
      const fields = {
        profile: `${resourceGroup}/${name}`,
        endpoint: 'name' in write ? write.name : undefined,
      };
      return overseen(oversight, `azure ${write.verb}`, fields, async (span) => {
        const failure = await client.write(write, signal);
        if (failure) span.fail(failure.message);
        return failure;
      });
    },
  };
}
