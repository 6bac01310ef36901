// The YAML of dry runs.
import { stringify } from 'yaml';
import { Namespace } from '../../api/foreign.ts';
import { ANNOTATION } from '../../api/names.ts';
import { definedOnly } from '../../api/values.ts';
import { type Manifest, named } from '../common/manifest.ts';
import {
  accessObjects,
  ACCOUNT,
  type Address,
  hubNamespace,
  hubSecret,
  memberCrds,
  memberObject,
  type Membership,
  userRoles,
  writerRole,
} from './manifests.ts';
import { noteOf, SETTINGS_NOTE } from './settings.ts';
import { TOKEN_SECONDS } from '../join/token.ts';

export function section(comment: readonly string[], manifests: readonly Manifest[]): string {
  // kubectl reads YAML 1.1, in which a bare `no` or `on` is a boolean.
  const options = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  const heading = comment.map((line) => `# ${line}\n`).join('');
  return `---\n${heading}${manifests.map((manifest) => stringify(manifest, options)).join('---\n')}`;
}

export function memberPart({ name, auth, systemNamespace, settings }: Membership): string {
  const annotations = definedOnly({ [ANNOTATION.member]: name, [SETTINGS_NOTE]: noteOf(settings) });
  return section(
    [`===== For the member cluster ${name} (--only member) =====`],
    [
      ...memberCrds(),
      named(Namespace, systemNamespace),
      { ...writerRole, metadata: { ...writerRole.metadata, annotations } },
      ...accessObjects(auth, systemNamespace),
      ...userRoles,
    ],
  );
}

export function hubPart(membership: Membership, address: Address): string {
  const { name, auth, systemNamespace } = membership;
  const secret = hubSecret(name, systemNamespace).metadata.name;
  const howToFill = [
    `The Member needs the Secret ${systemNamespace}/${secret}, which is left out because it is a credential.`,
    "Once the member's part is applied, make it with:",
    `  kubectl --context MEMBER -n ${systemNamespace} create token ${ACCOUNT} --duration ${TOKEN_SECONDS / 3600}h | tr -d '\\n' |`,
    `    kubectl --context HUB -n ${systemNamespace} create secret generic ${secret} --from-file=token=/dev/stdin`,
    "If the member shortens the token's life, use the token of a kubernetes.io/service-account-token Secret.",
  ];
  return section(
    [
      '===== For the hub (--only hub) =====',
      'An older ServiceExport in this cluster can change a service that is in use: --dry-run=server warns of that.',
      ...(auth.type === 'token' ? howToFill : []),
    ],
    [hubNamespace(name), memberObject(membership, address)],
  );
}
