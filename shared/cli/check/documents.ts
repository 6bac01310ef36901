// The manifests in one file's text.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  LineCounter,
  type Node,
  parseAllDocuments,
  visit,
} from 'yaml';
import { messageOf } from '../../runtime/step/errors.ts';
import { type Field, MalformedObject, type Manifest, manifestsIn, type Problem } from './manifest.ts';

const MAX_ALIASES = 1000;

export interface Input {
  manifests: Manifest[];
  /** What cannot be read. */
  problems: Problem[];
}

interface Flaw {
  offset: number;
  message: string;
}

function lineIn(document: Document, field: Field, lines: LineCounter): number | undefined {
  const node: unknown = field.length > 0 ? document.getIn(field, true) : document.contents;
  if (isNode(node) && node.range) return lines.linePos(node.range[0]).line;
  return field.length > 0 ? lineIn(document, field.slice(0, -1), lines) : undefined;
}

/** In one walk. The library's own search for repeated keys, and its look-up of aliases, take quadratic time. */
function flawIn(document: Document): Flaw | undefined {
  const [error] = document.errors;
  if (error) return { offset: error.pos[0], message: error.message };
  const flaws: Flaw[] = [];
  const note = ({ range }: Node, message: string): void =>
    void flaws.push({ offset: range?.[0] ?? 0, message });
  const anchored = new Map<string, unknown>();
  let aliases = 0;
  visit(document, {
    Node(_key, node, above) {
      if (isAlias(node)) {
        if (++aliases > MAX_ALIASES) note(node, `It has more than ${MAX_ALIASES} aliases`);
        if (above.some((one) => one === anchored.get(node.source)))
          note(node, `The alias *${node.source} is inside its own anchor`);
      } else if (node.anchor) anchored.set(node.anchor, node);
      const keys = new Set<unknown>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (isScalar(key) && keys.size === keys.add(key.value).size) note(key, 'Map keys must be unique');
      }
      return flaws.length > 0 ? visit.BREAK : undefined;
    },
  });
  return flaws[0];
}

/** `namespace` is for objects that name none. */
export function parseManifests(text: string, source: string, namespace: string): Input {
  const lineCounter = new LineCounter();
  const found: Manifest[][] = [];
  const problems: Problem[] = [];
  const refuse = (line: number | undefined, message: string): void =>
    void problems.push({ source, line, severity: 'error', cause: 'Unreadable', message: `${message}.` });
  // Kubernetes reads YAML 1.1, with its merge keys and its `yes`.
  for (const document of parseAllDocuments(text, {
    version: '1.1',
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
    logLevel: 'silent',
    customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !tag.tag.endsWith(':timestamp')),
  })) {
    const lineOf = (field: Field): number | undefined => lineIn(document, field, lineCounter);
    try {
      const flaw = flawIn(document);
      if (flaw) refuse(lineCounter.linePos(flaw.offset).line, flaw.message);
      else
        found.push(manifestsIn(document.toJS({ maxAliasCount: MAX_ALIASES }), { source, namespace, lineOf }));
    } catch (thrown) {
      const isTooMany = messageOf(thrown).includes('Excessive alias');
      refuse(
        thrown instanceof MalformedObject ? thrown.line : lineOf([]),
        isTooMany ? `Its aliases expand more than ${MAX_ALIASES} times` : messageOf(thrown),
      );
    }
  }
  return { manifests: found.flat(), problems };
}
