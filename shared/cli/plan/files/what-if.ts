// What applying some files to the hub would do.
import { counted } from '../../../api/counted.ts';
import type { FleetAccess } from '../../inspect/session.ts';
import { type PlanReport, reportOf } from '../changes.ts';
import { Overlay } from '../overlay.ts';
import { editsOf, readFleet } from '../rehearsal.ts';
import { runSteps } from '../run-steps.ts';
import { type DnsChange, dnsChanges } from '../traffic/dns.ts';
import { type ImportChange, importChanges } from '../traffic/import-changes.ts';
import { applyAll } from './apply.ts';
import { foreseeConnections } from './members.ts';
import type { Proposal } from './proposal.ts';
import { remarksOn } from './remarks.ts';

export interface WhatIfReport extends PlanReport {
  traffic: { imports: ImportChange[]; dns: DnsChange[] };
  /** What was assumed or left out. */
  notes: string[];
}

export async function whatIf(
  session: FleetAccess,
  proposal: Proposal,
  doing: (what: string) => void,
): Promise<WhatIfReport> {
  const { hub, run, problems } = await readFleet(session, doing);
  // Before any step runs, so that a mistake in a file is told at once.
  const applied = new Overlay(hub, () => undefined);
  const kept = await applyAll(applied, proposal);
  const connections = await foreseeConnections(session, run, applied);

  // What is pending would happen without the files too, so it is where they start from.
  const settled = await runSteps(run);
  const { azure } = run;
  const before = { ...settled, profiles: azure.profiles() };
  const pending = reportOf({
    clusters: editsOf(settled),
    azure: azure.edits.splice(0),
    problems: [],
  }).changes;
  const after = await runSteps({
    ...run,
    steps: [connections.step, ...run.steps],
    snapshots: new Map([...settled.overlays, ...connections.joined]),
    suppose: (overlay) => applyAll(overlay, proposal),
  });
  return {
    traffic: {
      imports: importChanges(settled, after),
      dns: dnsChanges(before, { ...after, profiles: azure.profiles() }),
    },
    notes: [
      ...proposal.notes,
      ...kept,
      ...connections.notes,
      ...remarksOn(applied, after.hub),
      ...(pending.length > 0
        ? [
            `This leaves out ${counted(pending.length, 'change')} pending without these files. \`fleetwire plan -A\` shows them.`,
          ]
        : []),
    ],
    ...reportOf({
      clusters: editsOf(after),
      azure: azure.edits,
      problems: [...problems, ...connections.problems, ...after.problems],
    }),
  };
}
