// The annotations by which each cloud keeps a load balancer internal.
import type { LoadBalancers } from '../membership/settings.ts';
import { ANNOTATION } from '../../api/names.ts';

// None names a class, so that the cluster's default controller serves it.
export const PRESETS = {
  aks: { annotations: { [ANNOTATION.internal]: 'true' } },
  gke: {
    annotations: {
      'networking.gke.io/load-balancer-type': 'Internal',
      // Otherwise only clients in its own region get through.
      'networking.gke.io/internal-load-balancer-allow-global-access': 'true',
    },
  },
  eks: {
    annotations: {
      'service.beta.kubernetes.io/aws-load-balancer-scheme': 'internal',
      // The older controller knows only this one, and would make a public load balancer without it.
      'service.beta.kubernetes.io/aws-load-balancer-internal': 'true',
    },
  },
} satisfies Record<string, LoadBalancers>;

export type Cloud = keyof typeof PRESETS;

export const EKS_WARNING =
  "on EKS a load balancer has only a hostname, which cannot cross networks. Other networks cannot reach this cluster's services, " +
  'though it can reach theirs';

/** Whether `present` is the preset, perhaps with more that someone added, such as a subnet. */
export function extendsPreset(present: LoadBalancers | undefined, preset: LoadBalancers): boolean {
  const hasClass = preset.class === undefined || preset.class === present?.class;
  const wanted = Object.entries(preset.annotations ?? {});
  return !!present && hasClass && wanted.every(([key, value]) => present.annotations?.[key] === value);
}
