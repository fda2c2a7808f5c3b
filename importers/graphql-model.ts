import {
  type ConstValueNode,
  type InputValueDefinitionNode,
  Kind,
  parse,
  parseConstValue,
  print,
} from 'graphql/language/index.js';
import { coerceToArray, coerceToRecord, coerceToString, toSingleLine, type UnknownRecord } from './coercion.ts';
import { SchemaError } from './errors.ts';

// SDL and introspection are read into this small model rather than a validated schema, so that an unknown
// directive or one undefined type, as in a federated subgraph, loses nothing else.

export interface GraphqlField {
  name: string;
  /** As GraphQL writes it: `[ID!]!`. */
  type: string;
  description?: string;
  args: GraphqlField[];
  defaultValue?: unknown;
}

export interface GraphqlNamedType {
  kind: 'scalar' | 'enum' | 'input' | 'composite';
  fields: GraphqlField[];
  values: string[];
  /** The types of a union, or those that implement an interface. */
  members?: string[];
  /** An input type that takes exactly one of its fields. */
  oneOf?: boolean;
}

export interface GraphqlModel {
  types: Map<string, GraphqlNamedType>;
  roots: Record<'query' | 'mutation' | 'subscription', string>;
}

const MAX_LIST_NESTING = 10;

function createEmptyModel(): GraphqlModel {
  const scalars = ['ID', 'String', 'Int', 'Float', 'Boolean'];
  return {
    types: new Map(scalars.map((name) => [name, { kind: 'scalar', fields: [], values: [] }])),
    roots: { query: 'Query', mutation: 'Mutation', subscription: 'Subscription' },
  };
}

function getLiteralValue(node: ConstValueNode | undefined): unknown {
  if (node?.kind === Kind.INT || node?.kind === Kind.FLOAT) return Number(node.value);
  return node && 'value' in node ? node.value : undefined;
}

function getTypeKind(kind: string): GraphqlNamedType['kind'] {
  if (/^scalar/i.test(kind)) return 'scalar';
  if (/^enum/i.test(kind)) return 'enum';
  return /^input/i.test(kind) ? 'input' : 'composite';
}

function parseSdl(text: string) {
  try {
    return parse(text, { noLocation: true });
  } catch (error) {
    const { message, locations } = error as Error & { locations?: { line: number }[] };
    const cause = locations?.[0] ? `line ${locations[0].line}: ${message}` : 'it is nested too deeply';
    throw new SchemaError(`The GraphQL schema is not valid: ${toSingleLine(cause)}`);
  }
}

export function buildModelFromSdl(text: string): GraphqlModel {
  const model = createEmptyModel();
  const toField = (
    node: Omit<InputValueDefinitionNode, 'kind'> & { arguments?: readonly InputValueDefinitionNode[] },
  ): GraphqlField => ({
    name: node.name.value,
    type: print(node.type),
    description: node.description?.value,
    args: (node.arguments ?? []).map(toField),
    defaultValue: getLiteralValue(node.defaultValue),
  });
  for (const node of parseSdl(text).definitions) {
    if (node.kind === Kind.SCHEMA_DEFINITION || node.kind === Kind.SCHEMA_EXTENSION) {
      if (node.kind === Kind.SCHEMA_DEFINITION) model.roots = { query: '', mutation: '', subscription: '' };
      for (const { operation, type } of node.operationTypes ?? []) model.roots[operation] = type.name.value;
    } else if (/Type(Definition|Extension)$/.test(node.kind) && node.name) {
      const type: GraphqlNamedType = model.types.get(node.name.value) ?? {
        kind: getTypeKind(node.kind),
        fields: [],
        values: [],
      };
      model.types.set(node.name.value, type);
      for (const field of ('fields' in node && node.fields) || []) type.fields.push(toField(field));
      for (const value of ('values' in node && node.values) || []) type.values.push(value.name.value);
      if ('types' in node)
        type.members = [...(type.members ?? []), ...(node.types ?? []).map(({ name }) => name.value)];
      type.oneOf ||= node.directives?.some(({ name }) => name.value === 'oneOf');
    }
  }
  return model;
}

function formatType({ kind, name, ofType }: UnknownRecord, depth = 0): string {
  if (depth > MAX_LIST_NESTING) return '';
  if (kind === 'NON_NULL') return `${formatType(coerceToRecord(ofType), depth + 1)}!`;
  return kind === 'LIST' ? `[${formatType(coerceToRecord(ofType), depth + 1)}]` : coerceToString(name);
}

function parseDefaultValue(text: unknown): unknown {
  try {
    return typeof text === 'string' ? getLiteralValue(parseConstValue(text)) : undefined;
  } catch {
    return undefined;
  }
}

export function buildModelFromIntrospection(schema: UnknownRecord): GraphqlModel {
  const model = createEmptyModel();
  const toArgument = ({ name, type, description, defaultValue }: UnknownRecord): GraphqlField => ({
    name: coerceToString(name),
    type: formatType(coerceToRecord(type)),
    description: coerceToString(description),
    args: [],
    defaultValue: parseDefaultValue(defaultValue),
  });
  for (const { name, kind, fields, inputFields, enumValues, isOneOf, possibleTypes } of coerceToArray(schema.types).map(
    coerceToRecord,
  )) {
    model.types.set(coerceToString(name), {
      kind: getTypeKind(coerceToString(kind)),
      fields: coerceToArray(fields ?? inputFields)
        .map(coerceToRecord)
        .map((field) => ({
          ...toArgument(field),
          args: coerceToArray(field.args).map(coerceToRecord).map(toArgument),
        })),
      values: coerceToArray(enumValues).map((value) => coerceToString(coerceToRecord(value).name)),
      members: coerceToArray(possibleTypes).map((member) => coerceToString(coerceToRecord(member).name)),
      oneOf: isOneOf === true,
    });
  }
  const getRootTypeName = (key: string) => coerceToString(coerceToRecord(schema[key]).name);
  model.roots = {
    query: getRootTypeName('queryType'),
    mutation: getRootTypeName('mutationType'),
    subscription: getRootTypeName('subscriptionType'),
  };
  return model;
}
