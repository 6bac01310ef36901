// Whether a member can be used, and if not, why.
import type { Trouble } from '../step/step.ts';
import { ClusterRole, READ_IN_MEMBERS, READ_RIGHTS, WRITE_RIGHTS, WRITER_ROLE } from '../../api/in-member.ts';
import { ANNOTATION, quote, STANDARD_GROUP } from '../../api/names.ts';
import { resourceOf } from '../../api/object.ts';
import { KubeError } from '../../kube/errors.ts';
import { messageOf, unlessNotServed } from '../step/errors.ts';
import type { MemberCluster, MemberLink } from '../engine/systems.ts';

const TIMEOUT_MS = 5000;
const REJOIN = 'Run `fleetwire join` again.';

function troubleOf(error: unknown): Trouble {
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

interface Depth {
  /** Asking about every right takes some fifty requests, so a member that was fine is only asked for a list of each kind. */
  thorough: boolean;
}

export async function checkMember(
  { object, connect }: MemberLink,
  depth: Depth,
): Promise<Trouble | undefined> {
  let isRightCluster = false;
  try {
    const client = await connect();
    const role = await client.get(
      ClusterRole,
      { namespace: '', name: WRITER_ROLE },
      AbortSignal.timeout(TIMEOUT_MS),
    );
    const joinedAs = role?.metadata.annotations[ANNOTATION.member] ?? object.metadata.name;
    if (joinedAs !== object.metadata.name) {
      return {
        reason: 'WrongCluster',
        message: `The cluster at spec.server joined as ${quote(joinedAs)}. Correct the URL.`,
      };
    }
    isRightCluster = true;
    const trouble = await findLacks(client, depth);
    return trouble && { ...trouble, isRightCluster };
  } catch (error) {
    return { ...troubleOf(error), isRightCluster };
  }
}

async function findLacks(client: MemberCluster, { thorough }: Depth): Promise<Trouble | undefined> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const served = await Promise.all(
    READ_IN_MEMBERS.map((kind) => client.touch(kind, signal).then(() => true, unlessNotServed)),
  );
  const missing = READ_IN_MEMBERS.filter((_, index) => !served[index]).map(
    (kind) => `${resourceOf(kind)} (${kind.version})`,
  );
  if (missing.length > 0)
    return { reason: 'CRDMissing', message: `The cluster does not serve ${missing.join(', ')}. ${REJOIN}` };
  const denied = thorough ? await deniedRights(client) : [];
  return denied.length > 0
    ? { reason: 'Forbidden', message: `RBAC does not let us ${denied.join(', ')}. ${REJOIN}` }
    : undefined;
}

async function deniedRights(client: MemberCluster): Promise<string[]> {
  const signal = AbortSignal.timeout(TIMEOUT_MS * 2);
  const questions = [...READ_RIGHTS, ...WRITE_RIGHTS].flatMap(({ group, resource: path, verbs, name }) => {
    const [resource, subresource] = path.split('/');
    return verbs.map((verb) => ({
      text: `${verb} ${path}${group === STANDARD_GROUP ? ` (${group})` : ''}`,
      attributes: { group, resource, subresource, verb, name },
    }));
  });
  const answers = await Promise.all(questions.map(({ attributes }) => client.may(attributes, signal)));
  return questions.filter((_, index) => !answers[index]).map(({ text }) => text);
}
