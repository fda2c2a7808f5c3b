import { tryParseJson, unflattenJson } from '../../lib/json.ts';
import {
  type Codec,
  createNameDeduplicator,
  type Field,
  indexFields,
  MAX_DOCUMENT_DEPTH,
  MAX_PATH_LENGTH,
} from './codec.ts';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s[\]{},:"]+/g;

/** A value and its offsets in the document. An empty array or object has no children, so it is a field. */
interface JsonNode {
  name: string;
  /** The offsets of the member's quoted key. */
  keyRange?: [start: number, end: number];
  start: number;
  end: number;
  children: JsonNode[];
}

const joinPath = (parent: JsonNode | undefined, depth: number, key: string) =>
  depth > 1 ? `${parent?.name}.${key}` : key;

function parseTree(text: string): { root: JsonNode; leaves: JsonNode[] } | undefined {
  if (!/^\s*[[{]/.test(text) || tryParseJson(text) === undefined) return undefined;
  const deduplicateName = createNameDeduplicator();
  const stack: JsonNode[] = [];
  const nodes: JsonNode[] = [];
  let keyRange: JsonNode['keyRange'];
  for (const { 0: token, index: start } of text.matchAll(TOKEN)) {
    const parent = stack.at(-1);
    const end = start + token.length;
    if (token === '}' || token === ']') Object.assign(stack.pop() ?? {}, { end });
    else if (parent && text[parent.start] === '{' && !keyRange) keyRange = [start, end];
    else {
      const key = keyRange ? JSON.parse(text.slice(...keyRange)) : String(parent?.children.length ?? '');
      const node = { name: joinPath(parent, stack.length, key), keyRange, start, end, children: [] };
      if (node.name.length > MAX_PATH_LENGTH) return undefined;
      keyRange = undefined;
      parent?.children.push(node);
      nodes.push(node);
      if ((token === '{' || token === '[') && stack.push(node) > MAX_DOCUMENT_DEPTH) return undefined;
    }
  }
  const leaves = nodes.slice(1).filter(({ children }) => children.length === 0);
  for (const leaf of leaves) leaf.name = deduplicateName(leaf.name);
  return { root: nodes[0] as JsonNode, leaves };
}

/** Returns undefined for a node that holds none of `fields`. */
function renderNode(node: JsonNode, text: string, fields: Map<string, Field>): string | undefined {
  const { name, start, end, children } = node;
  if (children.length === 0) {
    if (!fields.has(name)) return undefined;
    const [observed, value] = [text.slice(start, end), JSON.stringify(fields.get(name)?.value)];
    return JSON.stringify(JSON.parse(observed)) === value ? observed : value;
  }
  const members = children.flatMap((child, index) => {
    const value = renderNode(child, text, fields);
    if (value === undefined) return [];
    const [keyStart, keyEnd] = child.keyRange ?? [child.start, child.start];
    const key = child.keyRange && child.children.length === 0 ? fields.get(child.name)?.key : undefined;
    const separator = text.slice(children[index - 1]?.end ?? start + 1, keyStart);
    const keyText = key === undefined ? text.slice(keyStart, keyEnd) : JSON.stringify(key);
    return { separator, text: keyText + text.slice(keyEnd, child.start) + value };
  });
  if (members.length === 0) return undefined;
  const body = members.map(
    (member, index) => (index ? member.separator : member.separator.replace(',', '')) + member.text,
  );
  return text[start] + body.join('') + text.slice(children.at(-1)?.end, end);
}

const toKeyPath = ({ name, key }: Field) => {
  const keys = name === '' ? [] : name.split('.');
  return key === undefined ? keys : [...keys.slice(0, -1), key];
};

function serializeJson(fields: Field[], observed?: string): string {
  const tree = observed === undefined ? undefined : parseTree(observed);
  const addFields = (added: Field[], base?: unknown) =>
    JSON.stringify(
      unflattenJson(
        added.map((field) => [toKeyPath(field), field.value]),
        base,
      ),
    );
  if (observed === undefined || !tree) return addFields(fields);
  const { root, leaves } = tree;
  const emptyRoot =
    leaves.length === 0 ? observed.slice(root.start, root.end) : observed[root.start] === '[' ? '[]' : '{}';
  const rendered = (leaves.length > 0 && renderNode(root, observed, indexFields(fields))) || emptyRoot;
  const observedNames = new Set(leaves.map(({ name }) => name));
  const added = fields.filter(({ name }) => !observedNames.has(name));
  if (added.length > 0) return addFields(added, JSON.parse(rendered));
  return observed.slice(0, root.start) + rendered + observed.slice(root.end);
}

/** A field is a scalar, or an empty array or object, named by its dotted path. */
export const jsonCodec: Codec = {
  name: 'json',
  detect: (text) => /^\s*[[{]/.test(text),
  parse: (text) =>
    parseTree(text)?.leaves.map(({ name, start, end }) => ({ name, value: JSON.parse(text.slice(start, end)) })),
  serialize: serializeJson,
  encode: (text) => JSON.stringify(text).slice(1, -1),
  shellEncoder: `printf %s "$1" | sed 's/[\\\\"]/\\\\&/g'`,
};
