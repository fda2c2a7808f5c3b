import type { Input } from '../contracts/surface.ts';
import { sanitizeForPostgres } from '../lib/postgres-text.ts';
import { isSecretName } from '../policy/secret-names.ts';
import { coerceToArray, coerceToRecord, type UnknownRecord } from './coercion.ts';
import { UnusableItemError } from './errors.ts';
import type { RefResolver } from './refs.ts';

const KEYWORDS = ['pattern', 'format', 'minLength', 'maxLength', 'minimum', 'maximum', 'multipleOf'];
const MAX_LIST_ITEMS = 10;
const MAX_LENGTH = 200;

const formatScalar = (value: unknown) => (typeof value === 'object' ? '' : String(value).slice(0, MAX_LENGTH));

/** Returns the subschema at `keys`, looking through one level of composition at each. */
function findSubschema(root: unknown, keys: string[], resolve: RefResolver): UnknownRecord {
  let schema = coerceToRecord(resolve(root));
  for (const key of keys) {
    const parts = coerceToArray(schema.allOf ?? schema.oneOf ?? schema.anyOf).slice(0, MAX_LIST_ITEMS);
    const child = [schema, ...parts.map((part) => coerceToRecord(resolve(part)))]
      .map(({ items, properties }) => (/^\d+$/.test(key) && items) || coerceToRecord(properties)[key])
      .find(Boolean);
    schema = coerceToRecord(resolve(child));
  }
  return schema;
}

function describeConstraints(schema: UnknownRecord): string {
  const choices = coerceToArray(schema.enum).slice(0, MAX_LIST_ITEMS).map(formatScalar);
  const constraints = KEYWORDS.filter((keyword) => schema[keyword] !== undefined)
    .map((keyword) => `${keyword} ${formatScalar(schema[keyword])}`)
    .concat(choices.length > 1 ? `one of ${choices.join('|')}` : []);
  return sanitizeForPostgres(constraints.join(', ').slice(0, MAX_LENGTH));
}

/** Returns `input` with the constraints of its value. `keys` is the value's path within `schema`. */
export function addConstraints(input: Input, schema: unknown, keys: string[], resolve: RefResolver): Input {
  try {
    const constraints = !isSecretName(input.name) && describeConstraints(findSubschema(schema, keys, resolve));
    return constraints ? { ...input, constraints } : input;
  } catch (error) {
    // An operation with an example is usable although its schema has a broken reference.
    if (error instanceof UnusableItemError) return input;
    throw error;
  }
}
