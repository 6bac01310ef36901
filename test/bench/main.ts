// `npm run bench [-- LOAD... --peer DIR --chart FILE]`
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { compare, COMPARED } from './comparison/index.ts';
import { checkPeer } from './comparison/peer.ts';
import * as hub from './hub.ts';
import * as isolation from './isolation.ts';
import * as memory from './memory.ts';
import * as messages from './messages.ts';
import { withFleet } from './rig.ts';
import * as scale from './scale.ts';
import { failover, tiers } from './tiers.ts';

/** These measure Fleetwire against itself, each on a fleet of its own. */
const ALONE = { messages, failover, tiers, isolation, hub, scale, memory };
const NAMES = [...Object.keys(COMPARED), ...Object.keys(ALONE)];

function readArguments() {
  const options = { peer: { type: 'string' }, chart: { type: 'string' } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const asked = positionals.flatMap((name) => (name === 'compare' ? Object.keys(COMPARED) : [name]));
  const unknown = asked.find((name) => !NAMES.includes(name));
  if (unknown) throw new Error(`There is no load "${unknown}". The loads are: compare, ${NAMES.join(', ')}`);
  const names = NAMES.filter((name) => asked.length === 0 || asked.includes(name));
  const compared = names.filter((name) => name in COMPARED);
  if (compared.length === 0 && Object.keys(values).length > 0)
    throw new Error(
      `--peer and --chart need one of these loads: compare, ${Object.keys(COMPARED).join(', ')}`,
    );
  if (values.peer !== undefined) checkPeer(values.peer);
  return { ...values, compared, alone: names.filter((name) => name in ALONE) };
}

try {
  const { compared, alone, ...flags } = readArguments();
  console.log(
    `${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.version}. Azure's parts are stand-ins.`,
  );
  if (compared.length > 0) await compare(compared, flags);
  for (const name of alone) {
    console.log(`\n## ${name}`);
    await withFleet(ALONE[name].fleetOptions, ALONE[name].run);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
process.exit();
