import { type Codec, type Field, stringifyValue } from './codec.ts';
import { jsonCodec } from './json.ts';

const VARIABLES_PREFIX = 'variables.';

const isVariable = ({ name }: Field) => name.startsWith(VARIABLES_PREFIX);

/** The body of a request for `document`, without values for its variables. */
export const createGraphqlBody = (document: string) => JSON.stringify({ query: document, variables: {} });

/** A GraphQL request in JSON. Its fields are the variables; the document and any extensions stay as observed. */
export const graphqlCodec: Codec = {
  ...jsonCodec,
  name: 'graphql',
  detect: undefined,
  parse(text) {
    const fields = jsonCodec.parse(text);
    const query = stringifyValue(fields?.find(({ name }) => name === 'query')?.value);
    if (!/^\s*(\{|(query|mutation|fragment)\b[^{]*\{)/.test(query)) return undefined;
    return fields?.filter(isVariable).map((field) => ({ ...field, name: field.name.slice(VARIABLES_PREFIX.length) }));
  },
  serialize: (fields, observed = '{}') =>
    jsonCodec.serialize(
      [
        ...(jsonCodec.parse(observed) ?? []).filter((field) => !isVariable(field)),
        ...fields.map((field) => ({ ...field, name: field.name ? VARIABLES_PREFIX + field.name : 'variables' })),
      ],
      observed,
    ),
};
