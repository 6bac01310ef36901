import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const root = import.meta.dirname;
const files = globSync('**/*.test.ts', { cwd: root });
const usesFleet = (file) => readFileSync(join(root, file), 'utf8').includes('support/fleet.ts');

const project = (name, include) => ({
  test: {
    name,
    root,
    include,
    // One worker that keeps its modules, so that every file shares one local fleet.
    isolate: false,
    // Node runs the sources itself, and collects less often: a tenth less time on the in-memory fleet.
    experimental: { viteModuleRunner: false },
    execArgv: ['--max-semi-space-size=64'],
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most looks are requests, which take processor time from the work that they wait for.
    expect: { poll: { timeout: 30_000, interval: 50 } },
  },
});

export default defineConfig({
  test: {
    root,
    projects: [
      project('fleet', files.filter(usesFleet)),
      project(
        'alone',
        files.filter((file) => !usesFleet(file)),
      ),
    ],
  },
});
