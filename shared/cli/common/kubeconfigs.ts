// kubectl's rules for finding a context. client-node's own refuse a repeated name and fall back to localhost:8080.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { quote } from '../../api/names.ts';
import { messageOf } from '../../runtime/step/errors.ts';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  hubKubeconfig?: string;
  hubContext?: string;
}

const HUB_CONTEXT = 'hub';

export function memberConfig({ kubeconfig, context }: ClusterFlags): KubeConfig {
  const config = load(kubeconfig);
  const name = context ?? config.getCurrentContext();
  if (!name) throw new Error(`there is no current context, so give --context; ${choices(config)}`);
  return select(config, name);
}

export function hubConfig({ kubeconfig, hubKubeconfig, hubContext }: ClusterFlags): KubeConfig {
  const config = load(hubKubeconfig ?? kubeconfig);
  if (hubContext === undefined && !config.getContextObject(HUB_CONTEXT)) {
    throw new Error(`no context is named "${HUB_CONTEXT}", so give --hub-context; ${choices(config)}`);
  }
  return select(config, hubContext ?? HUB_CONTEXT);
}

/** For a command that needs no member, so that `--context` can mean the hub. */
export function onlyHubConfig(flags: ClusterFlags): KubeConfig {
  return hubConfig({ ...flags, hubContext: flags.hubContext ?? flags.context });
}

/** The chosen context, else one for the member's server, else one of its name. */
export function contextForMember(
  { kubeconfig, hubKubeconfig }: ClusterFlags,
  { name, server, chosen }: { name: string; server: string | undefined; chosen: string | undefined },
): KubeConfig | undefined {
  const config = load(kubeconfig ?? hubKubeconfig);
  if (chosen !== undefined) return select(config, chosen);
  const hrefOf = (url = ''): string | undefined => URL.parse(url)?.href;
  const reaching = config
    .getContexts()
    .filter(({ cluster }) => server && hrefOf(config.getCluster(cluster)?.server) === hrefOf(server));
  const context = reaching.find((one) => one.name === name) ?? reaching[0] ?? config.getContextObject(name);
  return context ? select(config, context.name) : undefined;
}

function load(file: string | undefined): KubeConfig {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const defaults = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const candidates = file ? [file] : defaults;
  const parts = candidates.filter((path) => existsSync(path)).map(read);
  if (parts.length === 0) throw new Error(`there is no kubeconfig at ${candidates.join(' or ')}`);
  const merged = new KubeConfig();
  // A look-up finds the first entry of a name, so the first file wins, as with kubectl.
  merged.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.map((part) => part.currentContext).find(Boolean) ?? '',
  });
  return merged;
}

function read(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const isEmpty = !/^\s*[^#\s]/m.test(readFileSync(file, 'utf8'));
    if (!isEmpty) config.loadFromFile(file, { onInvalidEntry: 'filter' });
  } catch (error) {
    // The YAML parser quotes the lines around a mistake, and they may hold a token.
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`${file} is not a valid kubeconfig: ${messageOf(error).split('\n', 1).join('')}`);
  }
  return config;
}

function select(config: KubeConfig, name: string): KubeConfig {
  const context = config.getContextObject(name);
  if (!context) throw new Error(`there is no context ${quote(name)}; ${choices(config)}`);
  config.setCurrentContext(name);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`context ${quote(name)} names a cluster that is missing or has no server`);
  if (context.user && !config.getCurrentUser())
    throw new Error(`context ${quote(name)} names a missing user`);
  if (URL.parse(cluster.server)?.protocol !== 'https:') {
    throw new Error(`the server of context ${quote(name)} must be an https URL`);
  }
  return config;
}

function choices(config: KubeConfig): string {
  const names = new Set(config.getContexts().map(({ name }) => name));
  return names.size > 0 ? `the contexts are: ${[...names].join(', ')}` : 'the kubeconfig has no contexts';
}
