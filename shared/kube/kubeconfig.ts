import { existsSync } from 'node:fs';
import { KubeConfig } from '@kubernetes/client-node';

/** Loads a kubeconfig whose chosen context is known to be usable. */
export function loadKubeconfig(file: string, context?: string): KubeConfig {
  if (!existsSync(file)) throw new Error(`${file} does not exist`);
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
  } catch (error) {
    // The YAML parser quotes the lines around a mistake, and they may hold a token.
    const cause = error instanceof Error ? error.message.split('\n', 1).join('') : 'unreadable';
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`${file} is not a valid kubeconfig: ${cause}`);
  }
  if (context !== undefined) config.setCurrentContext(context);
  const server = config.getCurrentCluster()?.server;
  if (!server || !config.getCurrentUser()) {
    const known = config.getContexts().map(({ name }) => name);
    throw new Error(
      `${file} has no context "${config.getCurrentContext()}" with a cluster and a user; its contexts are: ${known.join(', ')}`,
    );
  }
  if (URL.parse(server)?.protocol !== 'https:') throw new Error(`the server in ${file} must be an https URL`);
  const { certFile, keyFile } = config.getCurrentUser() ?? {};
  const missing = [config.getCurrentCluster()?.caFile, certFile, keyFile].find(
    (path) => path && !existsSync(path),
  );
  if (missing) throw new Error(`${missing} does not exist, though ${file} names it`);
  return config;
}
