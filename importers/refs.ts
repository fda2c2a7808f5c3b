import { unescape as percentDecode } from 'node:querystring';
import { toSingleLine } from './coercion.ts';
import { UnusableItemError } from './errors.ts';

const MAX_HOPS = 50;

/** Follows `$ref` until it reaches something else. Each node on the way, including both ends, is added to `visited`. */
export type RefResolver = (node: unknown, visited?: unknown[]) => unknown;

/**
 * References are resolved lazily and never expanded, so a cycle or an exponential reference graph costs only the nodes
 * that are read.
 */
export function createRefResolver(root: unknown): RefResolver {
  const targets = new Map<string, unknown>();

  function resolvePointer(ref: string): unknown {
    if (!ref.startsWith('#')) {
      throw new UnusableItemError(`it refers to ${toSingleLine(ref)} in another file; bundle the schema into one file`);
    }
    let node = root;
    for (const part of percentDecode(ref).split('/').slice(1)) {
      const key = part.replaceAll('~1', '/').replaceAll('~0', '~');
      if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) {
        throw new UnusableItemError(`it refers to ${toSingleLine(ref)}, which the schema does not define`);
      }
      node = Reflect.get(node, key);
    }
    if (node === root) throw new UnusableItemError(`it refers to ${toSingleLine(ref)}, which is not a JSON pointer`);
    return node;
  }

  return (start, visited) => {
    let node = start;
    for (let hops = 0; hops < MAX_HOPS; hops++) {
      visited?.push(node);
      const ref = (node as { $ref?: unknown } | null | undefined)?.$ref;
      if (typeof ref !== 'string') return node;
      if (!targets.has(ref)) targets.set(ref, resolvePointer(ref));
      node = targets.get(ref);
    }
    throw new UnusableItemError('its references only lead to each other');
  };
}
