// What the two APIs decide differently about a service's exports.
import type { Finding } from '../../api/conditions.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import type { Policy } from '../../runtime/settings/settings.ts';
import type { Pass } from '../../runtime/step/step.ts';
import type { Api, Summary } from '../../model/apis.ts';
import type { Preference } from '../../model/routing/annotations.ts';
import type { Observed } from './observe.ts';

export interface Ruling {
  /** For the summary. Undefined when no export stands. */
  status: Summary['status'];
  /** Of the exports that can have one, oldest first. The first holds, and a headless service has none. */
  preferences: { cluster: string; preference: Preference | undefined }[];
  /** The status of the record of an importer that these exporters reach. */
  answerFor(exporters: readonly string[]): object;
  /** The winner was chosen in this pass, so the verdicts are written before the summary. */
  isFresh: boolean;
  /** Exports that wait for the winner to leave. */
  refused: InternalServiceExport[];
  verdictOn(record: InternalServiceExport): Finding;
}

export interface Rules<S extends Summary> {
  api: Api<S>;
  /** It is given only the exports that the policies admit. */
  judge(observed: Observed<S>, pass: Pick<Pass, 'now' | 'policy'>): Ruling;
  /** Whether this step notes in the summary which importers are served directly. If not, they do it themselves. */
  namesImporters: boolean;
  sharesImports(policy: Policy): boolean;
}
