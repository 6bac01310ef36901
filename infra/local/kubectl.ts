import { execFile } from 'node:child_process';
import { join } from 'node:path';

/** Runs kubectl against one cluster of the local fleet, and gives what it printed. */
export type Kubectl = (cluster: string, args: readonly string[], input?: string) => Promise<string>;

export function kubectlFor(
  program: string,
  kubeconfig: string,
  stateDir: string,
  signal?: AbortSignal,
): Kubectl {
  const common = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(stateDir, 'kubectl')}`];
  return (cluster, args, input) =>
    new Promise((resolve, reject) => {
      const options = { env: {}, signal, timeout: 120_000, maxBuffer: 256 * 1024 * 1024 };
      const child = execFile(
        program,
        [...common, `--context=${cluster}`, ...args],
        options,
        (error, stdout, stderr) =>
          error
            ? reject(new Error(`kubectl ${args.join(' ')} failed: ${stderr || error.message}`))
            : resolve(stdout),
      );
      // A kubectl that ends without reading its input has its own exit code to say why.
      child.stdin?.on('error', () => undefined).end(input);
    });
}
