import { isCursorName } from '../http/sample-values.ts';
import { LOGIN_PASSWORD_NAME } from '../policy/secret-names.ts';
import type { UnknownRecord } from './coercion.ts';
import type { EndpointCollector } from './collector.ts';
import { SchemaError, UnusableItemError } from './errors.ts';
import { listLoginSelections } from './graphql-login.ts';
import type { GraphqlField, GraphqlModel, GraphqlNamedType } from './graphql-model.ts';
import { createJsonInputs } from './inputs.ts';
import { createRefResolver } from './refs.ts';
import { createSchemaSampler } from './schema-sampler.ts';

const NAME = /^[_a-z]\w{0,199}$/i;
const TYPE = /^\[{0,10}[_a-z]\w{0,199}[!\]]{0,21}$/i;
const MAX_SELECTED = 20;
/** Wrappers such as `edges { node { … } }` are followed until there is data to select. */
const MAX_SELECTION_DEPTH = 3;

/** Custom scalars are known only by name. */
const SCALARS: [RegExp, UnknownRecord][] = [
  [/^((big|small|positive|nonnegative)?int(eger)?\d*|long|float\d*|decimal|numeric)$/i, { type: 'integer' }],
  [/^boolean$/i, { type: 'boolean' }],
  [/json/i, { type: 'object' }],
  [/date_?time|timestamp|instant/i, { format: 'date-time' }],
  [/date$/i, { format: 'date' }],
  [/email/i, { format: 'email' }],
  [/^ur[il]$/i, { format: 'uri' }],
];

const unwrapTypeName = (type: string) => type.replace(/[[\]!]/g, '');
const isRequired = ({ type, defaultValue }: GraphqlField) => type.endsWith('!') && defaultValue === undefined;

function fieldToJsonSchema({ type, defaultValue }: GraphqlField): UnknownRecord {
  if (!TYPE.test(type)) return { $ref: '#/' };
  let schema: UnknownRecord = { $ref: `#/${unwrapTypeName(type)}` };
  for (let lists = type.lastIndexOf('[') + 1; lists > 0; lists--) schema = { type: 'array', items: schema };
  return defaultValue === undefined ? schema : { ...schema, default: defaultValue };
}

function fieldsToJsonSchema(allFields: GraphqlField[]): UnknownRecord {
  // A generated cursor is invalid, and so is `last` together with `first`.
  const paged = allFields.some(({ name }) => name === 'first');
  const fields = allFields.filter(
    (field) => isRequired(field) || !(isCursorName(field.name) || (paged && field.name === 'last')),
  );
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map((field) => [field.name, fieldToJsonSchema(field)])),
    required: fields.filter(isRequired).map(({ name }) => name),
  };
}

/** Input types as JSON Schema, so that one sampler serves both formats. */
function typeToJsonSchema(name: string, { kind, fields, values, oneOf }: GraphqlNamedType): UnknownRecord {
  if (kind === 'enum') return { enum: values };
  if (kind !== 'scalar') {
    const first = fields.slice(0, 1);
    return oneOf
      ? { ...fieldsToJsonSchema(first), required: first.map((field) => field.name) }
      : fieldsToJsonSchema(fields);
  }
  if (/^id$/i.test(name)) return { type: 'string', default: '1' };
  return /^uuid$/i.test(name) ? { format: 'uuid' } : (SCALARS.find(([pattern]) => pattern.test(name))?.[1] ?? {});
}

function createSelectionBuilder({ types }: GraphqlModel) {
  const selections = new Map<string, string>();
  const getFieldKind = (field: GraphqlField) => types.get(unwrapTypeName(field.type))?.kind;

  /** The selection set for a type; empty for a scalar or an enum. */
  return function buildSelection(name: string, depth = 1): string {
    const type = types.get(name);
    if (!type) throw new UnusableItemError(`it returns ${name}, which the schema does not define`);
    if (type.kind !== 'composite') return '';
    const key = `${name} ${depth}`;
    const cached = selections.get(key);
    if (cached) return cached;
    const usable = type.fields.filter((field) => NAME.test(field.name) && !field.args.some(isRequired));
    const leaves = usable.filter((field) => getFieldKind(field) === 'scalar' || getFieldKind(field) === 'enum');
    const branches = usable.filter((field) => getFieldKind(field) === 'composite' && depth < MAX_SELECTION_DEPTH);
    const parts = [
      ...leaves.slice(0, MAX_SELECTED).map((field) => field.name),
      ...branches
        .slice(0, leaves.length < 3 ? 2 : 0)
        .map((field) => field.name + buildSelection(unwrapTypeName(field.type), depth + 1)),
    ];
    const selection = ` { ${parts.join(' ') || '__typename'} }`;
    selections.set(key, selection);
    return selection;
  };
}

/** One endpoint for each query and mutation, with its arguments as variables. */
export function importGraphql(model: GraphqlModel, path: string, collector: EndpointCollector): void {
  const schemas = Object.fromEntries([...model.types].map(([name, type]) => [name, typeToJsonSchema(name, type)]));
  const sample = createSchemaSampler(createRefResolver(schemas));
  const buildSelection = createSelectionBuilder(model);

  function importOperation(kind: string, field: GraphqlField): void {
    if (kind === 'subscription') throw new UnusableItemError('subscriptions are not tested');
    if (![field, ...field.args].every(({ name, type }) => NAME.test(name) && TYPE.test(type))) {
      throw new UnusableItemError('it has a name or a type that is not valid GraphQL');
    }
    if (field.args.some((arg) => isRequired(arg) && /^(File)?Upload$/.test(unwrapTypeName(arg.type)))) {
      throw new UnusableItemError('file uploads through GraphQL are not tested');
    }
    const variables = sample(fieldsToJsonSchema(field.args), '') as UnknownRecord;
    const args = field.args.filter(({ name }) => Object.hasOwn(variables, name));
    const formatArguments = (formatArgument: (arg: GraphqlField) => string) =>
      args.length > 0 ? `(${args.map(formatArgument).join(', ')})` : '';
    const declared = formatArguments(({ name, type }) => `$${name}: ${type}`);
    const inputs = createJsonInputs('graphql', variables);
    const selection = buildSelection(unwrapTypeName(field.type));
    const loginSelections = inputs.some(({ name }) => LOGIN_PASSWORD_NAME.test(name))
      ? listLoginSelections(model, unwrapTypeName(field.type)).filter((item) => !selection.startsWith(` { ${item} `))
      : [];
    const call =
      field.name +
      formatArguments(({ name }) => `${name}: $${name}`) +
      selection.replace(/ \}$/, () => ['', ...loginSelections, '}'].join(' '));
    collector.add({
      method: 'POST',
      path,
      inputs,
      summary: field.description || field.name,
      graphql: { operation: `${kind}.${field.name}`, document: `${kind} ${field.name}${declared} { ${call} }` },
    });
  }

  const operations = Object.entries(model.roots).flatMap(([kind, root]) =>
    (model.types.get(root)?.fields ?? []).map((field) => ({ kind, field })),
  );
  if (operations.length === 0) throw new SchemaError('The GraphQL schema defines no query and no mutation.');
  for (const { kind, field } of operations)
    collector.processItem(`${kind} ${field.name}`, () => importOperation(kind, field));
}
