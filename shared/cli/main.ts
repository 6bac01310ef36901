#!/usr/bin/env node
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };

await new Command('fleetwire')
  .description(manifest.description)
  .version(manifest.version)
  // A program of its own, so that no stand-in is ever loaded with the commands that act on real clusters.
  .command('dev', 'run a whole fleet on this machine', { executableFile: 'dev.js' })
  .parseAsync();
