// The CRD takes any strings, and one that is no valid label would have every importer refuse the import.
import type { ExportedMetadata } from '../api/multicluster.ts';
import { isLabelValue, isMetadataKey, isOwnKey, quote } from '../api/names.ts';

// An import's annotations hold the exported ones and the keys of both fields. That leaves a quarter of the 256 KiB.
const MAX_KIB = 128;
const MAX_KEYS_KIB = 32;
const MAX_ENTRIES = 500;

function excessOf(map: Record<string, string>): string | undefined {
  const keys = Object.keys(map);
  const isOver = (value: unknown, kib: number): boolean =>
    Buffer.byteLength(JSON.stringify(value)) > kib * 1024;
  if (keys.length > MAX_ENTRIES) return `has more than ${MAX_ENTRIES} entries`;
  if (isOver(map, MAX_KIB)) return `is larger than ${MAX_KIB} KiB`;
  return isOver(keys, MAX_KEYS_KIB) ? `has more than ${MAX_KEYS_KIB} KiB of keys` : undefined;
}

function flawOf(field: keyof ExportedMetadata, key: string, value: string): string | undefined {
  if (!isMetadataKey(key)) return 'is not a valid key';
  if (isOwnKey(key)) return 'is reserved for Fleetwire';
  if (field === 'exportedLabels' && !isLabelValue(value)) return `has the invalid value ${quote(value)}`;
  return undefined;
}

export function usableMetadata(asked: ExportedMetadata): { metadata: ExportedMetadata; problems: string[] } {
  const problems: string[] = [];
  const usable = (field: keyof ExportedMetadata): Record<string, string> | undefined => {
    const excess = excessOf(asked[field] ?? {});
    if (excess) {
      problems.push(`spec.${field} ${excess}, and is left out.`);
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
