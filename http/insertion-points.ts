import { formatPlaceholder, RECORD_MARKER } from '../contracts/proof.ts';
import type { Input, RequestTemplate } from '../contracts/surface.ts';
import { BRACKETED_KEY } from './codecs/codec.ts';
import { multipartCodec } from './codecs/multipart.ts';
import { listNestedValues } from './nested-values.ts';

/** Far more than a form has. A serialized view state can have thousands. */
const MAX_NESTED_INPUTS = 50;

/** Returns the name under which the upload `input` is sent. */
export function getFileName({ name, value }: Input, { observed }: RequestTemplate): string {
  if (value === formatPlaceholder(RECORD_MARKER)) return `${value}.txt`;
  const observedField = multipartCodec.parse(observed?.body ?? '')?.find((field) => field.name === name);
  return observedField?.fileName ?? 'assay-test.txt';
}

/** Returns the insertion points inside `input`: its encoded values, its last repeated value, or its file name. */
export function listInnerInputs(input: Input, template: RequestTemplate): Input[] {
  const { position, name, value, kind, optional } = input;
  const createInput = (
    innerName: string,
    innerValue: Input['value'],
    within: Omit<NonNullable<Input['within']>, 'name'>,
  ) => ({
    position,
    name: innerName ? `${name}.${innerName}` : name,
    value: innerValue,
    within: { name, ...within },
    ...(optional && { optional }),
  });
  if (kind === 'file') return [createInput('filename', getFileName(input, template), { part: 'file-name' })];
  if (kind) return [];
  if (Array.isArray(value))
    return value.length > 1 ? [createInput('', value.at(-1) ?? '', { index: value.length - 1 })] : [];
  return listNestedValues(value)
    .take(MAX_NESTED_INPUTS)
    .map((nested) => createInput(nested.name, nested.value, { chain: nested.chain }))
    .toArray();
}

/** Returns the insertion point that is the name of `input`, or its last key: `city` in `filter[city]`. */
export function toNameInput({ position, name }: Input): Input {
  const key = (position === 'json' ? name.split('.').at(-1) : BRACKETED_KEY.exec(name)?.[0]) ?? name;
  return { position, name: `${name} (name)`, value: key, within: { name, part: 'name' } };
}
