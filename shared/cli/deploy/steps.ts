// The deployment, in order. Each step states a result, so all of them can be repeated.
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import manifest from '../../../package.json' with { type: 'json' };
import { functionZip } from './function-zip.ts';
import { packagePath } from '../common/package-path.ts';
import { az, DEPLOYMENT } from './azure.ts';
import { parameterFile } from './parameters.ts';
import type { Findings } from './preflight.ts';
import type { DeployRequest } from './request.ts';
import type { CommandLine, Shell } from './shell.ts';

const output = <T extends z.ZodType>(value: T): z.ZodType<z.output<T>> =>
  z.object({ value }).transform((wrapped) => (wrapped as { value: z.output<T> }).value);

const mainOutputs = z.object({
  functionsPrincipalId: output(z.string()),
  relayPrincipalId: output(z.string()),
  functionAppName: output(z.string()),
  healthUrl: output(z.string()),
  registryName: output(z.string()),
  registryServer: output(z.string()),
  relay: output(z.looseObject({ shards: z.unknown(), memoryMB: z.unknown(), settings: z.unknown() })),
});
export type Outputs = z.output<typeof mainOutputs>;

/** In a dry run, what main.bicep would have said. */
const UNKNOWN_OUTPUTS: Outputs = {
  functionsPrincipalId: '<functionsPrincipalId>',
  relayPrincipalId: '<relayPrincipalId>',
  functionAppName: '<functionAppName>',
  healthUrl: '<healthUrl>',
  registryName: '<registryName>',
  registryServer: '<registryServer>',
  relay: {
    shards: '<relay.shards>',
    memoryMB: '<relay.memoryMB>',
    settings: '<relay.settings>',
    '...': '<relay>',
  },
};

export class Deployment {
  readonly #request: DeployRequest;
  readonly #findings: Findings;
  readonly #shell: Shell;
  readonly #place: Record<string, string>;

  constructor(request: DeployRequest, findings: Findings, shell: Shell) {
    this.#request = request;
    this.#findings = findings;
    this.#shell = shell;
    this.#place = { subscription: findings.subscription, 'resource-group': request.flags.resourceGroup };
  }

  /**
   * Azure comes first, because the chart binds its identities, and its roles then have the longest to spread.
   * The CRDs and roles come before the code, so that new code never meets old ones. The relay comes after the
   * functions, so that no message is newer than its reader.
   */
  async run(): Promise<Outputs> {
    const { flags } = this.#request;
    const zip = await functionZip();
    if (!this.#findings.hasGroup) await this.#createGroup();
    const outputs = await this.#deployMain();
    const image = flags.image ?? (await this.#buildImage(outputs));
    await this.#installDefinitions(outputs);
    await this.#publishFunctions(outputs, zip);
    await this.#installRelayValues(outputs, image);
    if (flags.relay === 'container-app') await this.#startRelay(outputs, image);
    if (this.#findings.surplusRelays.length > 0) await this.#removeSurplusRelays();
    if (flags.timeout > 0) await this.#checkFunctions(outputs);
    return outputs;
  }

  async #createGroup(): Promise<void> {
    const { resourceGroup: name, location } = this.#request.flags;
    await this.#shell.run({
      title: `Creating the resource group ${name}`,
      command: az('group create', { subscription: this.#findings.subscription, name, location }),
    });
  }

  async #deployMain(): Promise<Outputs> {
    const { flags, hub, parameters } = this.#request;
    const values = {
      ...(flags.location !== undefined && { location: flags.location }),
      ...parameters,
      hubServer: hub.server,
      hubCa: hub.ca && Buffer.from(hub.ca).toString('base64'),
      hubIssuer: this.#findings.hubIssuer,
      hubKubeletId: this.#findings.hubKubeletId,
      systemNamespace: flags.systemNamespace,
      relayHost: flags.relay,
      createRegistry: flags.image === undefined,
    };
    const printed = await this.#shell.run({
      title: 'Deploying the Azure resources',
      command: [
        ...(await this.#template(DEPLOYMENT, 'main', values)),
        '--query',
        'properties.outputs',
        '--output',
        'json',
      ],
      retryOn: /PrincipalNotFound|RoleDefinitionDoesNotExist|Failed to resolve table/,
    });
    return printed === undefined ? UNKNOWN_OUTPUTS : mainOutputs.parse(JSON.parse(printed));
  }

  async #buildImage({ registryName, registryServer }: Outputs): Promise<string> {
    const stage = async (name: string, source: string): Promise<string> =>
      this.#shell.write(`image/${name}`, await readFile(packagePath(source)));
    await stage('dist/relay.js', 'dist/relay.js');
    const context = dirname(await stage('Dockerfile', 'infra/Dockerfile'));
    // A new tag each time, so that a run picks up a patched base image and no tag ever changes.
    const image = `fleetwire-relay:${manifest.version}-${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}`;
    await this.#shell.run({
      title: "Building the relay's image",
      command: az(
        'acr build',
        { ...this.#place, registry: registryName, image, platform: 'linux/amd64' },
        context,
      ),
      advice: 'Where the registry may not build, push infra/Dockerfile elsewhere and give --image',
    });
    return `${registryServer}/${image}`;
  }

  /** The release's other values stay, so a relay in the hub goes on with the image and shards that it has. */
  async #installDefinitions(outputs: Outputs): Promise<void> {
    const ours = await this.#writeValues('hub-values.yaml', this.#hubValues(outputs));
    await this.#shell.run({
      title: 'Installing the CRDs and roles on the hub',
      // No wait: a broken relay must not hold up the run that replaces it.
      command: this.#helmUpgrade('--reset-then-reuse-values', '--values', ours),
    });
  }

  async #installRelayValues(outputs: Outputs, image: string): Promise<void> {
    const { flags } = this.#request;
    const { shards, memoryMB, settings } = outputs.relay;
    const isInCluster = flags.relay === 'cluster';
    const ours = await this.#writeValues('values.yaml', {
      ...this.#hubValues(outputs),
      relay: isInCluster
        ? { inCluster: true, image, shards, memoryMB, settings }
        : { inCluster: false, user: outputs.relayPrincipalId },
    });
    await this.#shell.run({
      title: isInCluster ? 'Starting the relay in the hub' : "Binding the relay's roles on the hub",
      command: this.#helmUpgrade(
        ...(flags.timeout > 0 ? ['--wait', '--timeout', `${Math.ceil(flags.timeout / 1000)}s`] : []),
        ...(flags.values === undefined ? [] : ['--values', flags.values]),
        ...['--values', ours],
      ),
    });
  }

  async #publishFunctions({ functionAppName: name }: Outputs, zip: Uint8Array): Promise<void> {
    const src = await this.#shell.write('functions.zip', zip);
    await this.#shell.run({
      title: 'Publishing the functions',
      command: az('functionapp deployment source config-zip', { ...this.#place, name, src }),
      retryOn:
        /InaccessibleStorage|not authorized to perform this operation|Failed to fetch host key|\b50[23]\b/,
    });
  }

  async #startRelay({ relay }: Outputs, image: string): Promise<void> {
    await this.#shell.run({
      title: 'Starting the relay',
      command: await this.#template('fleetwire-relay', 'relay', { relay, image }),
      retryOn: /unable to pull image using managed identity/i,
    });
  }

  async #removeSurplusRelays(): Promise<void> {
    await this.#shell.run({
      title: 'Removing the Container Apps of former shards',
      command: az('resource delete', {}, '--ids', ...this.#findings.surplusRelays),
    });
  }

  async #checkFunctions({ healthUrl: url }: Outputs): Promise<void> {
    await this.#shell.run({
      title: 'Waiting for the functions to read the hub',
      command: az('rest', { url }, '--skip-authorization-header'),
      retryOn: /.{1,120}/,
      advice:
        'The hub must accept Entra ID sign-in and be reachable from Azure; Application Insights has the log',
    });
  }

  #hubValues({ functionsPrincipalId }: Outputs): object {
    return {
      hub: { enabled: true, servedBy: this.#findings.groupId },
      functions: { user: functionsPrincipalId },
    };
  }

  #writeValues(name: string, values: object): Promise<string> {
    return this.#shell.write(name, stringify(values, { version: '1.1', lineWidth: 0 }));
  }

  #helmUpgrade(...more: string[]): CommandLine {
    const { flags, hub } = this.#request;
    return [
      'helm',
      ...['upgrade', '--install', 'fleetwire', packagePath('infra/chart')],
      ...(flags.hubKubeconfig === undefined ? [] : ['--kubeconfig', flags.hubKubeconfig]),
      ...['--kube-context', hub.config.getCurrentContext()],
      ...['--namespace', flags.systemNamespace, '--create-namespace'],
      // The CRDs may be there already, from fleet-networking or kubectl.
      ...['--take-ownership', '--server-side=true', '--force-conflicts'],
      ...more,
    ];
  }

  async #template(name: string, template: string, values: Record<string, unknown>): Promise<CommandLine> {
    const file = await this.#shell.write(`${template}.parameters.json`, parameterFile(values));
    return az('deployment group create', {
      ...this.#place,
      name,
      'template-file': packagePath(`infra/bicep/${template}.bicep`),
      parameters: `@${file}`,
    });
  }
}
