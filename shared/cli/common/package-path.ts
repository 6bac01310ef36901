import { findPackageJSON } from 'node:module';
import { dirname, join } from 'node:path';

/** A path in the package, whether this runs from source or from a bundle. */
export function packagePath(...parts: string[]): string {
  return join(dirname(findPackageJSON(import.meta.url) ?? '.'), ...parts);
}
