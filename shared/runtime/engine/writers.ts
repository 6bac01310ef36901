// Every write of a pass goes through here, to be checked against the Lease and traced.
import { fullName, type Kind, type ObjectName } from '../../api/object.ts';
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
export function clusterWriter(client: ClusterWriter, oversight: Oversight, member?: string): ClusterWriter {
  const write = <T>(
    verb: string,
    kind: Kind,
    object: Partial<ObjectName>,
    run: () => Promise<T>,
  ): Promise<T> => {
    const { namespace = '', name = '' } = object;
    return overseen(
      oversight,
      `${verb} ${kind.kind}`,
      { cluster: member, object: fullName({ namespace, name }) },
      run,
    );
  };
  return {
    create: (kind, object, signal) =>
      write('create', kind, object.metadata, () => client.create(kind, object, signal)),
    tryCreate: (kind, object, signal) => client.tryCreate(kind, object, signal),
    update: (kind, seen, changes, signal) =>
      write('update', kind, seen, () => client.update(kind, seen, changes, signal)),
    setStatus: (kind, seen, status, signal) =>
      write('status', kind, seen, () => client.setStatus(kind, seen, status, signal)),
    delete: (kind, seen, signal) => write('delete', kind, seen, () => client.delete(kind, seen, signal)),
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
