import { stripSelector } from './endpoint-key.ts';

const PARAMETER = /\{([^{}/]+)\}/g;

/** Segments that are object ids. A word with a numeric suffix (`v2`, `Case01`) is a distinct page instead. */
const ID_PATTERNS = [
  /^-?\d+$/,
  /^\d+(\.\d+){2,3}$/,
  /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i,
  /^(?=.*\d)[\da-f]{8,}$/i,
  /^\d{4}-\d\d(-\d\d)?$/,
  // INV-1001, ord_9fK2x7Lq
  /^[A-Z]{1,5}(-\d+)*-\d{3,}$/,
  /^[a-z]{2,8}[_-](?=(.*\d){2})(?=.*\d[a-z])[a-z\d]{7,}$/i,
  // ULIDs, cuids and other random text, in which letters and digits keep alternating.
  /^(?=(\D*\d+[a-z]){3})[a-z\d]{12,}$/i,
  /^[^@]+(@|%40)[^@.]+\.[^@]+$/,
];
const MAX_ID_LENGTH = 128;

const isId = (text: string) => text.length <= MAX_ID_LENGTH && ID_PATTERNS.some((pattern) => pattern.test(text));

function decodeSegment(text: string) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export const getPathParameterNames = (template: string) =>
  [...stripSelector(template).matchAll(PARAMETER)].map(([, name = '']) => name);

/** The same text for templates that differ only in what they call their parameters. */
export const stripParameterNames = (template: string) => template.replace(PARAMETER, '{}');

/** Returns `name`, or `name2`, `name3` and so on if it is in `usedNames`. */
export function getUnusedName(name: string, usedNames: string[]) {
  let candidate = name;
  for (let count = 2; usedNames.includes(candidate); count++) candidate = `${name}${count}`;
  return candidate;
}

/**
 * Replaces the ids in a URL's path with parameters: `/orders/17/items/3.json` gives `/orders/{id}/items/{id2}.json`.
 */
export function inferPathTemplate(path: string): { template: string; values: Record<string, string> } {
  const values: Record<string, string> = {};
  const segments = path.split('/').map((segment) => {
    const [, stem = segment, extension = ''] = /^(.+)(\.[a-z]{2,6})$/is.exec(segment) ?? [];
    const [id, rest] = isId(segment) ? [segment, ''] : [stem, extension];
    // 1.php and 2.php are two programs.
    if (!isId(id) || /^\.(php|jspx?|aspx?|cgi|cfm|pl|do)$/i.test(rest)) return segment;
    const name = getUnusedName('id', Object.keys(values));
    values[name] = decodeSegment(id);
    return `{${name}}${rest}`;
  });
  return { template: segments.join('/'), values };
}

/** The path that a template gives for these values. */
export const fillTemplate = (template: string, values: Record<string, string>) =>
  stripSelector(template).replace(PARAMETER, (_, name) => encodeURIComponent((values[name] ?? '').toWellFormed()));

/** The values with which a template gives this path, or null. A segment holds at most one value per `{name}`. */
export function matchTemplate(template: string, path: string): Record<string, string> | null {
  const templateSegments = stripSelector(template).split('/');
  const pathSegments = path.split('/');
  if (templateSegments.length !== pathSegments.length) return null;
  const values: [string, string][] = [];
  for (const [index, pattern] of templateSegments.entries()) {
    const segment = pathSegments[index] ?? '';
    // Literals and names alternate, starting and ending with a literal.
    const [prefix = '', ...parts] = pattern.split(PARAMETER);
    if (parts.length === 0 ? segment !== prefix : !segment.startsWith(prefix)) return null;
    let offset = prefix.length;
    for (let part = 0; part < parts.length; part += 2) {
      const literal = parts[part + 1] ?? '';
      const end = part + 2 < parts.length ? segment.indexOf(literal, offset + 1) : segment.length - literal.length;
      if (end <= offset || !segment.startsWith(literal, end)) return null;
      values.push([parts[part] ?? '', decodeSegment(segment.slice(offset, end))]);
      offset = end + literal.length;
    }
  }
  return Object.fromEntries(values);
}

interface TrieNode {
  literals: Map<string, TrieNode>;
  wildcard?: TrieNode;
  templates: string[];
}

/** Finds the template that a path belongs to, in time that does not grow with their number. */
export function createTemplateIndex() {
  const createNode = (): TrieNode => ({ literals: new Map(), templates: [] });
  const root = createNode();

  function searchTrie(node: TrieNode | undefined, path: string, segments: string[], depth: number): string | undefined {
    if (!node) return undefined;
    const segment = segments[depth];
    if (segment === undefined) return node.templates.find((template) => matchTemplate(template, path));
    return (
      searchTrie(node.literals.get(segment), path, segments, depth + 1) ??
      searchTrie(node.wildcard, path, segments, depth + 1)
    );
  }

  return {
    add(template: string) {
      let node = root;
      for (const segment of stripSelector(template).split('/')) {
        const isWildcard = segment.includes('{');
        const next = (isWildcard ? node.wildcard : node.literals.get(segment)) ?? createNode();
        if (isWildcard) node.wildcard = next;
        else node.literals.set(segment, next);
        node = next;
      }
      if (!node.templates.includes(stripSelector(template))) node.templates.push(stripSelector(template));
    },
    /** A literal segment wins over a parameter: `/users/me` before `/users/{name}`. */
    find: (path: string) => searchTrie(root, path, path.split('/'), 0),
  };
}
