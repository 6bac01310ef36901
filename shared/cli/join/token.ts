// The token with which Fleetwire signs in to a member.
import * as z from 'zod';
import { Secret } from '../../api/foreign.ts';
import type { KubeClient } from '../../kube/client.ts';
import { objectPath } from '../../kube/paths.ts';
import { describe, kindOf, lookUp, nameOf, type Stored } from '../common/manifest.ts';
import { ensure, type Mark } from './ensure.ts';
import { accountTokenSecret, serviceAccount } from '../membership/manifests.ts';
import { poll } from '../common/poll.ts';

const DAY_SECONDS = 86_400;
export const TOKEN_SECONDS = 100 * 365 * DAY_SECONDS;
const TOKEN_CONTROLLER_MS = 30_000;
const AUTHENTICATION = 'authentication.k8s.io/v1';

const review = z.object({ status: z.object({ user: z.object({ uid: z.string().optional() }).optional() }) });
const issued = z.object({ status: z.object({ token: z.string(), expirationTimestamp: z.string() }) });

function tokenIn(secret: Stored | undefined): string | undefined {
  const encoded = secret && Secret.schema.parse(secret).data.token;
  return encoded ? Buffer.from(encoded, 'base64').toString() : undefined;
}

/** The token in the hub's Secret while it still works, or else a new one. */
export async function tokenFor(
  member: KubeClient,
  {
    systemNamespace,
    hubSecret,
    mark,
  }: { systemNamespace: string; hubSecret: Stored | undefined; mark: Mark },
): Promise<string> {
  const account = serviceAccount(systemNamespace);
  const kept = tokenIn(hubSecret);
  if (kept !== undefined) {
    const body = { apiVersion: AUTHENTICATION, kind: 'TokenReview', spec: { token: kept } };
    const path = `/apis/${AUTHENTICATION}/tokenreviews`;
    const { user } = review.parse(await member.request({ method: 'POST', path, body })).status;
    // By uid, because a server goes on accepting a deleted account's token for some seconds.
    if (user?.uid && user.uid === (await lookUp(member, account))?.metadata.uid) return kept;
  }

  const body = {
    apiVersion: AUTHENTICATION,
    kind: 'TokenRequest',
    spec: { expirationSeconds: TOKEN_SECONDS },
  };
  const { status } = issued.parse(
    await member.request({
      method: 'POST',
      path: `${objectPath(kindOf(account), nameOf(account))}/token`,
      body,
    }),
  );
  const lifeSeconds = (Date.parse(status.expirationTimestamp) - Date.now()) / 1000;
  if (lifeSeconds > TOKEN_SECONDS - DAY_SECONDS) return status.token;

  const secret = accountTokenSecret(systemNamespace);
  await ensure(member, secret, mark);
  const token = await poll(TOKEN_CONTROLLER_MS, async () => tokenIn(await lookUp(member, secret)));
  if (token !== undefined) return token;
  throw new Error(
    `${member.title} limits the life of tokens, and did not fill ${describe(secret)} within ${TOKEN_CONTROLLER_MS / 1000} s: check its controller manager, or use --auth entra`,
  );
}
