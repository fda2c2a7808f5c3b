import { flattenJson } from '../../lib/json.ts';

const MAX_DEPTH = 8;
const MAX_LEAVES = 500;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/** Returns up to `MAX_LEAVES` primitive values in `root`, each with its dotted path. */
export function listJsonLeaves(root: unknown): [string, unknown][] {
  return flattenJson(root, { maxDepth: MAX_DEPTH }).take(MAX_LEAVES).toArray();
}
