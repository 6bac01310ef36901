// A member's namespace on the hub, and its drain.
import { conditionOf, type Finding } from '../../api/conditions.ts';
import { Namespace } from '../../api/foreign.ts';
import { ClusterRole } from '../../api/in-member.ts';
import { isDrained, Member } from '../../api/member.ts';
import { ANNOTATION, hubNamespaceOf } from '../../api/names.ts';
import { apiVersionOf, type KubeObject } from '../../api/object.ts';
import { definedOnly } from '../../api/values.ts';
import { drainOf } from '../../model/drain-count.ts';
import { type Action, annotate, create, ensure } from '../../runtime/step/plan.ts';

export interface Home {
  member: Member;
  namespace: KubeObject | undefined;
  /** The member's writer role. Undefined if it could not be read. */
  role: KubeObject | undefined;
}

export interface HomePlan {
  onHub: Action[];
  /** After the hub, so that the member's count is the higher only if the hub has gone back. */
  inMember: Action[];
  /** For the Member's `Drained` condition, given whether the member has the count. */
  drained(isNoted: boolean): Finding | undefined;
}

export function planHome({ member, namespace, role }: Home): HomePlan {
  const { name, uid } = member.metadata;
  const isMarked = !!namespace && isDrained(namespace);
  const { drained, count } = drainOf(namespace, role);
  const text = count > 0 ? String(count) : undefined;
  const annotations = {
    [ANNOTATION.drainCount]: text,
    ...(drained !== isMarked && { [ANNOTATION.drained]: drained ? 'true' : undefined }),
  };
  const isRestored = drained !== isMarked || conditionOf(member, 'Drained')?.reason === 'Restored';
  return {
    onHub: namespace
      ? ensure(Namespace, namespace, { annotations })
      : create(
          Namespace,
          { namespace: '', name: hubNamespaceOf(name) },
          {
            annotations: definedOnly({ ...annotations, [ANNOTATION.madeFor]: name }),
            ownerReferences: [{ apiVersion: apiVersionOf(Member), kind: Member.kind, name, uid }],
          },
        ),
    inMember: role ? annotate(ClusterRole, role, { [ANNOTATION.drainCount]: text }) : [],
    drained: (isNoted) => (drained ? findingOn(name, isRestored, isNoted) : undefined),
  };
}

function findingOn(name: string, isRestored: boolean, isNoted: boolean): Finding {
  const status = 'True';
  const undrain = `\`fleetwire undrain ${name}\` ends it.`;
  if (isRestored)
    return {
      status,
      reason: 'Restored',
      message: `The hub had lost this drain, and the cluster remembered it. ${undrain}`,
    };
  if (isNoted) return { status, reason: 'Drained', message: `The cluster is drained. ${undrain}` };
  const message =
    'The cluster is drained, but that could not be noted in it, so a hub that is rebuilt would forget it. If the cluster is reachable, run `fleetwire join` again.';
  return { status, reason: 'NotNoted', message };
}
