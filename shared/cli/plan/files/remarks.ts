// Why an applied object would not have its whole effect, which the traffic alone does not tell.
import { conditionOf, type HasConditions } from '../../../api/conditions.ts';
import { fullName, type Kind, type KubeObject } from '../../../api/object.ts';
import { SharingPolicy } from '../../../api/sharing-policy.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../../api/traffic-manager.ts';
import { isEnforced } from '../../../model/sharing/rules.ts';
import type { Objects } from '../../inspect/hub-view.ts';
import type { Overlay } from '../overlay.ts';

/** `applied` has the files' objects as its edits, and `hub` is what the steps made of them. */
export function remarksOn(applied: Overlay, hub: Objects): string[] {
  const about = <T extends KubeObject>(kind: Kind<T>, remark: (object: T) => string | false): string[] => {
    const names = new Set(
      applied.edits.values().flatMap((edit) => (edit.kind === kind ? [fullName(edit.name)] : [])),
    );
    return hub.objects(kind).flatMap((object) => {
      const text = names.has(fullName(object.metadata)) && remark(object);
      return text ? [`${kind.kind} ${fullName(object.metadata)} ${text}`] : [];
    });
  };
  const unless =
    (type: string) =>
    (object: HasConditions): string | false => {
      const condition = conditionOf(object, type);
      return (
        !!condition &&
        condition.status !== 'True' &&
        `would have ${type}=${condition.status}: ${condition.message}`
      );
    };
  return [
    ...about(
      SharingPolicy,
      (policy) =>
        !isEnforced(policy) &&
        'is in Audit mode, so it refuses nothing. To see what enforcing it would do, plan it with `mode: Enforce`.',
    ),
    ...about(SharingPolicy, unless('Ready')),
    ...about(TrafficManagerProfile, unless('Programmed')),
    ...about(TrafficManagerBackend, unless('Accepted')),
    ...about(
      TrafficManagerBackend,
      ({ spec, status }) =>
        status?.shift?.weight !== status?.shift?.to &&
        `moves to weight ${spec.weight} in steps, and those that wait for a timer or a probe are not shown.`,
    ),
  ];
}
