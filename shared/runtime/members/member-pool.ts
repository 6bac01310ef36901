import { hash } from 'node:crypto';
import type { Secret } from '../../api/foreign.ts';
import type { Member } from '../../api/member.ts';
import { KubeClient } from '../../kube/client.ts';
import { type EntraSignIn, memberConfig } from '../../kube/member-config.ts';

/** All that decides how a member is reached. */
export function accessDigest({ spec }: Member, secret: Secret | undefined): string {
  return hash(
    'sha256',
    JSON.stringify([spec.server, spec.certificateAuthority, spec.tlsServerName, spec.auth, secret?.data]),
  );
}

interface Entry {
  digest: string;
  client: KubeClient;
  member: Member;
  readAt: number;
}

/** Keeps each member's connections open between passes. */
export class MemberPool {
  readonly #entra: EntraSignIn;
  readonly #clients = new Map<string, Entry>();

  constructor(entra: EntraSignIn) {
    this.#entra = entra;
  }

  /** Throws if the Member or its Secret cannot be used. A client that is replaced closes when its connections idle. */
  clientFor(member: Member, secret: Secret | undefined): KubeClient {
    const { name } = member.metadata;
    const [digest, known] = [accessDigest(member, secret), this.#clients.get(name)];
    this.forget(name);
    const client =
      known?.digest === digest ? known.client : new KubeClient(memberConfig(member, secret, this.#entra));
    this.#clients.set(name, { digest, client, member, readAt: performance.now() });
    return client;
  }

  recent(name: string, maxAgeMs: number): Entry | undefined {
    const entry = this.#clients.get(name);
    return entry && performance.now() - entry.readAt < maxAgeMs ? entry : undefined;
  }

  distrust(name: string): void {
    const entry = this.#clients.get(name);
    if (entry) entry.readAt = -Infinity;
  }

  forget(name: string): void {
    this.#clients.delete(name);
  }
}
