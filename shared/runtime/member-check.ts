// Whether a member can be used, and if not, why.
import { READ_IN_MEMBERS, READ_RIGHTS, WRITE_RIGHTS } from '../api/in-member.ts';
import { resourceOf } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { KubeError } from '../kube/errors.ts';
import { messageOf } from './errors.ts';

export interface Trouble {
  reason:
    | 'InvalidServer'
    | 'InvalidCredentials'
    | 'TLSFailed'
    | 'Unauthorized'
    | 'Forbidden'
    | 'CRDMissing'
    | 'Unreachable';
  message: string;
}

export type Probes = Pick<KubeClient, 'touch' | 'may'>;

const TIMEOUT_MS = 5000;
const REJOIN = 'Run `fleetwire join` again.';

export function troubleOf(error: unknown): Trouble {
  const cause = messageOf(error);
  const { fault, status } = error instanceof KubeError ? error : new KubeError(cause);
  if (fault === 'address') return { reason: 'InvalidServer', message: `${cause}.` };
  if (fault === 'credentials') return { reason: 'InvalidCredentials', message: `${cause}.` };
  if (fault === 'tls') {
    return {
      reason: 'TLSFailed',
      message: `TLS failed (${cause}). Check spec.certificateAuthority and spec.server.`,
    };
  }
  if (status === 401) {
    return {
      reason: 'Unauthorized',
      message: `The cluster does not accept our credentials (${cause}). Renew them.`,
    };
  }
  if (status === 403) return { reason: 'Forbidden', message: `RBAC refuses us (${cause}). ${REJOIN}` };
  return {
    reason: 'Unreachable',
    message: `The API server does not answer (${cause}). Check spec.server and the network.`,
  };
}

/** Asking about every right takes some thirty requests, so a member that was fine is only asked for a list of each kind. */
export async function checkMember(
  connect: () => Promise<Probes>,
  { thorough, systemNamespace }: { thorough: boolean; systemNamespace: string },
): Promise<Trouble | undefined> {
  try {
    const client = await connect();
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const results = await Promise.allSettled(READ_IN_MEMBERS.map((kind) => client.touch(kind, signal)));
    const missing: string[] = [];
    for (const [index, kind] of READ_IN_MEMBERS.entries()) {
      const result = results[index];
      if (result?.status !== 'rejected') continue;
      // A server that lacks even Services is not a Kubernetes API server.
      const lacksCrd = result.reason instanceof KubeError && result.reason.kindNotServed && index > 0;
      if (!lacksCrd) throw result.reason;
      missing.push(`${resourceOf(kind)} (${kind.version})`);
    }
    if (missing.length > 0)
      return { reason: 'CRDMissing', message: `The cluster does not serve ${missing.join(', ')}. ${REJOIN}` };
    const denied = thorough ? await deniedRights(client, systemNamespace) : [];
    return denied.length > 0
      ? { reason: 'Forbidden', message: `RBAC does not let us ${denied.join(', ')}. ${REJOIN}` }
      : undefined;
  } catch (error) {
    return troubleOf(error);
  }
}

async function deniedRights(client: Probes, systemNamespace: string): Promise<string[]> {
  const signal = AbortSignal.timeout(TIMEOUT_MS * 2);
  const questions = [...READ_RIGHTS, ...WRITE_RIGHTS].flatMap(
    ({ group, resource: path, verbs, name, inSystemNamespace }) => {
      const [resource, subresource] = path.split('/');
      const namespace = inSystemNamespace ? systemNamespace : undefined;
      return verbs.map((verb) => ({
        text: `${verb} ${path}`,
        attributes: { group, resource, subresource, verb, name, namespace },
      }));
    },
  );
  const answers = await Promise.all(questions.map(({ attributes }) => client.may(attributes, signal)));
  return questions.filter((_, index) => !answers[index]).map(({ text }) => text);
}
