import { samplePattern } from '../http/pattern-sampler.ts';
import { getSampleText } from '../http/sample-values.ts';
import { type BranchChoice, createBranchSelector } from './branches.ts';
import { coerceToArray, coerceToRecord, coerceToString, isUnknownRecord, type UnknownRecord } from './coercion.ts';
import { UnusableItemError } from './errors.ts';
import type { RefResolver } from './refs.ts';

/** Schema nodes that one attempt may visit. */
const MAX_NODES = 1000;
const MAX_DEPTH = 40;
const MAX_BRANCHES = 20;
/** The time that one document may spend on `pattern`. Later patterns are ignored. */
const PATTERN_TIMEOUT_MS = 20_000;
/**
 * A schema that exceeds `MAX_NODES` is sampled again, with optional properties included only down to each of these
 * depths.
 */
const OPTIONAL_DEPTHS = [4, 2, 1, 0];

/** Marks a file upload within an example. */
export const FILE_UPLOAD = Symbol('file');

const TOO_LARGE = Symbol('too large');

const toFiniteNumber = (value: unknown) => (typeof value === 'number' && Number.isFinite(value) ? value : undefined);

function sampleNumber(schema: UnknownRecord, integer: boolean): number {
  const exclusiveMinimum =
    toFiniteNumber(schema.exclusiveMinimum) ?? (schema.exclusiveMinimum ? toFiniteNumber(schema.minimum) : undefined);
  const exclusiveMaximum =
    toFiniteNumber(schema.exclusiveMaximum) ?? (schema.exclusiveMaximum ? toFiniteNumber(schema.maximum) : undefined);
  const low = exclusiveMinimum ?? toFiniteNumber(schema.minimum) ?? -Infinity;
  const high = exclusiveMaximum ?? toFiniteNumber(schema.maximum) ?? Infinity;
  const multiple = toFiniteNumber(schema.multipleOf);
  const step = multiple || 1;
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  const candidates = [1, first, first + 1, last, last - 1].map((count) => count * step + 0);
  if (!integer && !multiple) candidates.push((low + high) / 2);
  const isInRange = (n: number) =>
    Number.isFinite(n) && n >= low && n <= high && n !== exclusiveMinimum && n !== exclusiveMaximum;
  return candidates.find(isInRange) ?? 1;
}

function sampleString(schema: UnknownRecord, name: string, context: SamplerContext): string {
  const minLength = Math.min(toFiniteNumber(schema.minLength) ?? 0, 1000);
  const maxLength = toFiniteNumber(schema.maxLength);
  const text = getSampleText(name, coerceToString(schema.format)).padEnd(minLength, 'a').slice(0, maxLength);
  const pattern = coerceToString(schema.pattern);
  return (pattern && context.samplePattern(pattern, [text], { minLength, maxLength })) || text;
}

/** Makes the item at `index` of a list with `uniqueItems` differ from the items before it. */
function varyItem(value: unknown, index: number, schema: UnknownRecord): unknown {
  if (index === 0) return value;
  if (Array.isArray(schema.enum)) return schema.enum[index] ?? value;
  if (typeof value === 'number') return value + index * (toFiniteNumber(schema.multipleOf) ?? 1);
  if (typeof value === 'boolean') return !value;
  if (typeof value === 'string')
    return value.replace(/[a-z\d](?=[^a-z\d]*(@|$))/i, (character) => {
      const alphabet =
        ['0123456789', 'abcdef', 'ABCDEF', 'ghijklmnopqrstuvwxyz', 'GHIJKLMNOPQRSTUVWXYZ'].find((characters) =>
          characters.includes(character),
        ) ?? '';
      return alphabet.charAt((alphabet.indexOf(character) + index) % alphabet.length);
    });
  const [name, first] = Object.entries(coerceToRecord(value))[0] ?? [];
  return name === undefined ? value : { ...coerceToRecord(value), [name]: varyItem(first, index, {}) };
}

function inferType(schema: UnknownRecord): string {
  const declared = Array.isArray(schema.type) ? schema.type.find((type) => type !== 'null') : schema.type;
  if (typeof declared === 'string') return declared;
  if (schema.properties || schema.additionalProperties) return 'object';
  return schema.items || schema.prefixItems ? 'array' : 'string';
}

function getExplicitValue(schema: UnknownRecord): unknown {
  const firstChoice = coerceToArray(schema.enum).find((value) => value !== null);
  return schema.const ?? schema.example ?? coerceToArray(schema.examples)[0] ?? schema.default ?? firstChoice;
}

interface SamplerContext {
  resolve: RefResolver;
  /** How many keys an object or a list has. */
  getKeyCount(value: unknown): number;
  samplePattern: typeof samplePattern;
}

function sampleWithDepthLimit(
  root: unknown,
  rootName: string,
  context: SamplerContext,
  optionalDepth: number,
  branches: BranchChoice,
): unknown {
  const { resolve, getKeyCount } = context;
  const branchSelector = createBranchSelector(branches);
  let nodeCount = 0;
  const ancestors = new Set<unknown>();
  const countNodes = (count: number) => {
    nodeCount += count;
    if (nodeCount > MAX_NODES) throw TOO_LARGE;
  };

  // Copying a key is far cheaper than visiting a node, but an object may have any number of them.
  const countKeys = (...values: unknown[]) =>
    countNodes(values.reduce((sum: number, value) => sum + getKeyCount(value), 0) / 20);

  /** Merges `allOf`, and the chosen branch of `oneOf` or `anyOf`, into one schema. */
  function mergeCompositions(node: unknown, seen: Set<unknown>): UnknownRecord {
    const target = resolve(node);
    countNodes(1);
    if (!isUnknownRecord(target) || seen.has(target)) return {};
    seen.add(target);
    const isPlain = !target.allOf && !target.oneOf && !target.anyOf;
    if (isPlain && (target === node || getKeyCount(node) === 1)) return target;
    countKeys(target.allOf);
    const options = coerceToArray(target.oneOf ?? target.anyOf)
      .slice(0, MAX_BRANCHES)
      .filter((option) => coerceToRecord(option).type !== 'null' && !ancestors.has(resolve(option)));
    const branch = branchSelector.select(options);
    const parents = [...coerceToArray(target.allOf), ...(branch ? [branch] : [])].map((part) =>
      mergeCompositions(part, seen),
    );
    const parts = [...parents, target, coerceToRecord(node)];
    for (const part of parts) countKeys(part, part.required);
    const objectParts = parts.filter((part) => isUnknownRecord(part.properties));
    const merged: UnknownRecord = Object.assign({}, ...parts);
    merged.required = [...new Set(parts.flatMap((part) => coerceToArray(part.required)))];
    if (objectParts.length > 1) {
      for (const part of objectParts) countKeys(part.properties);
      merged.properties = Object.assign({}, ...objectParts.map((part) => part.properties));
      // One part's example lacks the properties of the others.
      merged.example = target.example;
      merged.examples = target.examples;
    }
    // An example fits only one of the branches.
    if (branch && branches.index > 0)
      Object.assign(merged, { example: parents.at(-1)?.example, examples: undefined, default: undefined });
    const { propertyName, mapping } = coerceToRecord(target.discriminator);
    const ref = coerceToString(coerceToRecord(branch).$ref);
    if (ref && typeof propertyName === 'string') {
      const schemaName = ref.split('/').at(-1);
      const mapped = Object.entries(coerceToRecord(mapping)).find(([, value]) => value === ref || value === schemaName);
      const declared = getExplicitValue(coerceToRecord(resolve(coerceToRecord(merged.properties)[propertyName])));
      merged.properties = {
        ...coerceToRecord(merged.properties),
        [propertyName]: { const: mapped?.[0] ?? declared ?? schemaName },
      };
    }
    return merged;
  }

  function sampleObject(schema: UnknownRecord, depth: number): UnknownRecord {
    const properties = coerceToRecord(schema.properties);
    countKeys(schema.required, depth < optionalDepth && properties);
    const required = new Set(coerceToArray(schema.required).map(coerceToString));
    const names = new Set([...(depth < optionalDepth ? Object.keys(properties) : []), ...required]);
    const entries: [string, unknown][] = [];
    // A map has no properties of its own.
    if (
      names.size === 0 &&
      depth < optionalDepth &&
      (schema.minProperties || isUnknownRecord(schema.additionalProperties))
    )
      entries.push(['key', sampleNode(schema.additionalProperties, '', depth + 1)]);
    for (const name of names) {
      try {
        entries.push([name, sampleNode(properties[name], name, depth + 1)]);
      } catch (error) {
        // A request is still valid without an optional property whose schema is missing.
        if (required.has(name) || !(error instanceof UnusableItemError)) throw error;
      }
    }
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  function sampleArray(schema: UnknownRecord, name: string, depth: number): unknown[] {
    const tuple = coerceToArray(schema.prefixItems ?? schema.items);
    const length = Math.max(
      0,
      Math.min(toFiniteNumber(schema.maxItems) ?? 20, 20, toFiniteNumber(schema.minItems) || 1),
    );
    const items = tuple.length > 0 ? tuple : Array.from({ length }, () => schema.items);
    const values = items.map((item) => sampleNode(item, name, depth)).filter((value) => value !== undefined);
    if (!schema.uniqueItems || tuple.length > 0) return values;
    return values.map((value, index) => varyItem(value, index, coerceToRecord(resolve(schema.items))));
  }

  /** Undefined for what a request leaves out: a read-only property, or a schema within itself. */
  const sampleNode = (node: unknown, name: string, depth: number): unknown =>
    branchSelector.runNested(() => sampleValue(node, name, depth));

  function sampleValue(node: unknown, name: string, depth: number): unknown {
    countNodes(1);
    const target = resolve(node);
    if (ancestors.has(target) || ancestors.size > MAX_DEPTH) return undefined;
    const schema = mergeCompositions(node, new Set());
    if (schema.readOnly === true && depth > 0) return undefined;
    const type = inferType(schema);
    if (type === 'file' || schema.format === 'binary' || schema.contentMediaType === 'application/octet-stream') {
      return FILE_UPLOAD;
    }
    const explicitValue = getExplicitValue(schema);
    if (explicitValue !== undefined)
      return type === 'string' && schema.type && typeof explicitValue !== 'object' ? `${explicitValue}` : explicitValue;
    if (type === 'integer' || type === 'number') return sampleNumber(schema, type === 'integer');
    if (type === 'boolean') return false;
    if (type === 'null') return null;
    if (type !== 'object' && type !== 'array') return sampleString(schema, name, context);
    ancestors.add(target);
    try {
      return type === 'object' ? sampleObject(schema, depth) : sampleArray(schema, name, depth);
    } finally {
      ancestors.delete(target);
    }
  }

  return sampleNode(root, rootName, 0);
}

/** Gives a value that a JSON Schema accepts, from its examples, defaults, enums, formats, patterns and bounds. */
export type SchemaSampler = (schema: unknown, name: string, branches?: BranchChoice) => unknown;

export function createSchemaSampler(resolve: RefResolver): SchemaSampler {
  // Many operations share one large schema, so its sample or its `TOO_LARGE` result is cached.
  const cache = new Map<unknown, { value: unknown; branchCount: number }[]>();
  const samplesByPattern = new Map<string, string | undefined>();
  let patternTimeMs = 0;
  const keyCounts = new WeakMap<object, number>();

  function getKeyCount(value: unknown): number {
    if (typeof value !== 'object' || value === null) return 0;
    const keyCount = keyCounts.get(value) ?? Object.keys(value).length;
    keyCounts.set(value, keyCount);
    return keyCount;
  }

  const sampleCachedPattern: typeof samplePattern = (...parameters) =>
    samplesByPattern.getOrInsertComputed(JSON.stringify(parameters), () => {
      if (patternTimeMs > PATTERN_TIMEOUT_MS) return undefined;
      const startedAt = performance.now();
      const sample = samplePattern(...parameters);
      patternTimeMs += performance.now() - startedAt;
      return sample;
    });

  function sampleWithinLimit(schema: unknown, name: string, branches: BranchChoice): unknown {
    for (const optionalDepth of OPTIONAL_DEPTHS) {
      try {
        return sampleWithDepthLimit(
          schema,
          name,
          { resolve, getKeyCount, samplePattern: sampleCachedPattern },
          optionalDepth,
          branches,
        );
      } catch (error) {
        if (error !== TOO_LARGE) throw error;
      }
    }
    return TOO_LARGE;
  }

  return (schema, name, branches = { index: 0, count: 1 }) => {
    const key = getKeyCount(schema) === 1 ? resolve(schema) : schema;
    const choice = { index: branches.index, count: 1 };
    const { value, branchCount } = cache.get(key)?.[choice.index] ?? {
      value: sampleWithinLimit(schema, name, choice),
      branchCount: choice.count,
    };
    if (isUnknownRecord(value) || value === TOO_LARGE)
      cache.getOrInsert(key, [])[choice.index] = { value, branchCount };
    branches.count = Math.max(branches.count, branchCount);
    if (value === TOO_LARGE)
      throw new UnusableItemError(`its required inputs expand to more than ${MAX_NODES} schema nodes`);
    return value;
  };
}
