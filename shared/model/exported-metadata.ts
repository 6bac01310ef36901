// The CRD takes any strings, and one that is no valid label would have every importer refuse the import.
import type { ExportedMetadata } from '../api/multicluster.ts';
import { isLabelValue, isMetadataKey, isOwnKey, quote } from '../api/names.ts';

/** Half of what Kubernetes allows an object's annotations, which leaves room for the importer's own. */
const MAX_BYTES = 128 * 1024;

function flawOf(field: keyof ExportedMetadata, key: string, value: string): string | undefined {
  if (!isMetadataKey(key)) return 'is not a valid key';
  if (isOwnKey(key)) return 'is reserved for Fleetwire';
  if (field === 'exportedLabels' && !isLabelValue(value)) return `has the invalid value ${quote(value)}`;
  return undefined;
}

export function usableMetadata(asked: ExportedMetadata): { metadata: ExportedMetadata; problems: string[] } {
  const problems: string[] = [];
  const usable = (field: keyof ExportedMetadata): Record<string, string> | undefined => {
    if (Buffer.byteLength(JSON.stringify(asked[field] ?? {})) > MAX_BYTES) {
      problems.push(`spec.${field} is larger than ${MAX_BYTES / 1024} KiB, and is left out.`);
      return undefined;
    }
    const kept = Object.entries(asked[field] ?? {}).filter(([key, value]) => {
      const flaw = flawOf(field, key, value);
      if (flaw) problems.push(`In spec.${field}, ${quote(key)} ${flaw}, and is left out.`);
      return !flaw;
    });
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  const metadata = {
    exportedLabels: usable('exportedLabels'),
    exportedAnnotations: usable('exportedAnnotations'),
  };
  return { metadata, problems: problems.slice(0, 5) };
}
