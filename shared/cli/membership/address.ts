import { readFileSync } from 'node:fs';
import type { Cluster, KubeConfig } from '@kubernetes/client-node';
import type { Address } from './manifests.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** What a Member says of the current context's cluster. Nothing of its user is read. */
export function addressOf(config: KubeConfig, server?: string): Address {
  const cluster = config.getCurrentCluster();
  const context = `context "${config.getCurrentContext()}"`;
  if (!cluster) throw new Error(`${context} has no cluster`);
  if (cluster.skipTLSVerify) {
    throw new Error(
      `${context} sets insecure-skip-tls-verify, but Fleetwire always verifies a cluster: give the context a certificate-authority instead`,
    );
  }
  const url = URL.parse(server ?? cluster.server);
  if (url?.protocol !== 'https:' || url.username || url.password || url.search || url.hash) {
    const source = server === undefined ? `the server of ${context}` : '--server';
    throw new Error(`${source} must be an https URL with no user, query or fragment`);
  }
  return {
    server: url.href.replace(/\/+$/, ''),
    certificateAuthority: authorityOf(cluster, context),
    tlsServerName: cluster.tlsServerName,
  };
}

function authorityOf({ caData, caFile }: Cluster, context: string): string | undefined {
  const bytes = caData ? Buffer.from(caData, 'base64') : caFile && readFileSync(caFile);
  if (!bytes) return undefined;
  // Only the certificates, because a PEM file may hold a private key as well.
  const certificates = bytes.toString().replaceAll('\r', '').match(CERTIFICATE);
  if (!certificates) throw new Error(`the certificate authority of ${context} holds no PEM certificate`);
  return `${certificates.join('\n')}\n`;
}
