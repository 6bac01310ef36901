import { hash } from 'node:crypto';
import type { Secret } from '../api/foreign.ts';
import type { Member } from '../api/member.ts';
import { KubeClient } from '../kube/client.ts';
import { type EntraSignIn, memberConfig } from '../kube/member-config.ts';

/** All that decides how a member is reached. */
export function accessDigest({ spec }: Member, secret: Secret | undefined): string {
  return hash(
    'sha256',
    JSON.stringify([spec.server, spec.certificateAuthority, spec.tlsServerName, spec.auth, secret?.data]),
  );
}

/** A Secret that changes under the same Member is picked up within this, or when the member refuses the old one. */
const TRUST_MS = 60_000;

interface Entry {
  digest: string;
  client: KubeClient;
  /** The Member's, when its Secret was last read. */
  resourceVersion: string;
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
    const { name, resourceVersion } = member.metadata;
    const [digest, known] = [accessDigest(member, secret), this.#clients.get(name)];
    this.forget(name);
    const client =
      known?.digest === digest ? known.client : new KubeClient(memberConfig(member, secret, this.#entra));
    this.#clients.set(name, { digest, client, resourceVersion, readAt: performance.now() });
    return client;
  }

  recent({ metadata }: Member): KubeClient | undefined {
    const entry = this.#clients.get(metadata.name);
    const isRecent =
      entry?.resourceVersion === metadata.resourceVersion && performance.now() - entry.readAt < TRUST_MS;
    return isRecent ? entry.client : undefined;
  }

  forget(name: string): void {
    this.#clients.delete(name);
  }
}
