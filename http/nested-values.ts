import { type EncodedValue, formatPlaceholder, PLACEHOLDER_PATTERN } from '../contracts/proof.ts';
import type { CodecLayer } from '../contracts/surface.ts';
import { type Codec, type Field, type Json, stringifyValue } from './codecs/codec.ts';
import { CODECS, getCodec } from './codecs/index.ts';

/** Cookie → URL → base64 → JSON → XML has four. */
const MAX_CHAIN_LENGTH = 6;

/** A value inside another value. */
export interface NestedValue {
  chain: CodecLayer[];
  /** The dotted names along `chain`. Empty if it has only wrappers, such as base64. */
  name: string;
  value: Json;
}

function decodeValue(value: Json): { codec: Codec; fields: Field[] } | undefined {
  if (typeof value !== 'string') return undefined;
  for (const codec of CODECS) {
    const fields = codec.detect?.(value) && codec.parse(value);
    if (fields && fields.length > 0) return { codec, fields };
  }
}

/** Yields the values that are encoded in `value`, through any chain of codecs. */
export function* listNestedValues(value: Json, chain: CodecLayer[] = []): Generator<NestedValue> {
  const decoded = chain.length < MAX_CHAIN_LENGTH ? decodeValue(value) : undefined;
  if (chain.length > 0 && (!decoded || decoded.codec.isProbedWhole))
    yield { chain, name: chain.flatMap(({ field }) => field || []).join('.'), value };
  if (!decoded) return;
  for (const field of decoded.fields)
    yield* listNestedValues(field.value, [...chain, { codec: decoded.codec.name, field: field.name }]);
}

/** Returns the parameters that are encoded in the values of `parameters`, as a server that decodes them reads them. */
export const listNestedParameters = (parameters: [name: string, value: string][]): [string, string][] =>
  parameters.flatMap(([outerName, text]) =>
    Array.from(listNestedValues(text), ({ name, value }): [string, string] => [
      name || outerName,
      stringifyValue(value),
    ]),
  );

/** Collects the texts that a step encodes when it is sent, once the placeholders in them have values. */
export function createDeferredEncoder() {
  const encodedValues: EncodedValue[] = [];
  /** Returns a placeholder for `text` in the codec's encoding, or `text` if encoding cannot change it. */
  function deferEncoding(codec: Codec, text: string): string {
    if (!PLACEHOLDER_PATTERN.test(text) && /^[\w.-]*$/.test(text) && codec.encode(text) === text) return text;
    const name = `encoded${encodedValues.length + 1}`;
    encodedValues.push({ name, codec: codec.name, text });
    return formatPlaceholder(name);
  }
  return { encodedValues, deferEncoding };
}

export type DeferEncoding = ReturnType<typeof createDeferredEncoder>['deferEncoding'];

export interface NestedChange {
  chain: CodecLayer[];
  /** Undefined removes the field. */
  value: Json | undefined;
}

/** Returns `current` with `changes` applied at the end of their chains. Everything else in it keeps its bytes. */
export function setNestedValues(
  current: Json,
  changes: NestedChange[],
  deferEncoding: DeferEncoding,
): Json | undefined {
  const wholeChange = changes.findLast(({ chain }) => chain.length === 0);
  const layer = changes[0]?.chain[0];
  if (wholeChange || !layer) return wholeChange ? wholeChange.value : current;
  const codec = getCodec(layer.codec);
  const text = stringifyValue(current);
  const changesByField = Map.groupBy(changes, ({ chain }) => chain[0]?.field);
  const parsedFields = codec.parse(text);
  // An earlier override may have replaced the value with one in another format.
  if (!parsedFields) return current;
  const fields = parsedFields.flatMap((field): Field[] => {
    const innerChanges = changesByField.get(field.name)?.map((change) => ({ ...change, chain: change.chain.slice(1) }));
    if (!innerChanges) return [field];
    const value = setNestedValues(field.value, innerChanges, deferEncoding);
    if (value === undefined) return [];
    const isText = typeof value === 'string' || codec.isWrapper;
    return [{ ...field, value: isText ? deferEncoding(codec, stringifyValue(value)) : value }];
  });
  return codec.isWrapper ? (fields[0]?.value ?? '') : codec.serialize(fields, text);
}
