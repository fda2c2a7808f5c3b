import { type DocumentNode, Kind, parse, type SelectionSetNode, visit } from 'graphql';
import type { RequestFields } from './normalized-request.ts';

export interface GraphqlCall {
  /** Top-level fields, as `query.orders` or `mutation.createNote`. */
  operations: string[];
  mutates: boolean;
  /** Certainly nothing but queries, sent to what looks like a GraphQL route. */
  isReadOnly: boolean;
  /** Arguments that are written into the document or passed on from a variable. */
  fields: RequestFields;
}

const DOCUMENT_FIELD = /^(\d+\.)?query$/;
const ENVELOPE_KEYS = ['query', 'variables', 'operationName', 'extensions'];
const GRAPHQL_ROUTE = /graph|gql|query|^\/(api\/?)?(v\d+\/?)?$/i;

function tryParseDocument(text: string): DocumentNode | null {
  try {
    return text.includes('{') ? parse(text, { noLocation: true, maxTokens: 50_000 }) : null;
  } catch {
    return null;
  }
}

function getOperations({ definitions }: DocumentNode): string[] {
  const fragments = new Map(
    definitions.flatMap((node) => (node.kind === Kind.FRAGMENT_DEFINITION ? [[node.name.value, node]] : [])),
  );
  function getSelectedFields({ selections }: SelectionSetNode, seen: Set<string>): string[] {
    return selections.flatMap((node) => {
      if (node.kind === Kind.FIELD) return [node.name.value];
      if (node.kind === Kind.INLINE_FRAGMENT) return getSelectedFields(node.selectionSet, seen);
      const fragment = fragments.get(node.name.value);
      return fragment && !seen.has(node.name.value)
        ? getSelectedFields(fragment.selectionSet, seen.add(node.name.value))
        : [];
    });
  }
  return definitions.flatMap((node) =>
    node.kind === Kind.OPERATION_DEFINITION
      ? getSelectedFields(node.selectionSet, new Set()).map((name) => `${node.operation}.${name}`)
      : [],
  );
}

function getArguments(document: DocumentNode, requestFields: Map<string, string>): RequestFields {
  const fields: RequestFields = [];
  visit(document, {
    enter(node) {
      if (node.kind !== Kind.ARGUMENT && node.kind !== Kind.OBJECT_FIELD) return;
      for (const item of node.value.kind === Kind.LIST ? node.value.values : [node.value]) {
        const value =
          item.kind === Kind.VARIABLE
            ? requestFields.get(`variables.${item.name.value}`)
            : 'value' in item
              ? item.value
              : undefined;
        if (value !== undefined) fields.push([node.name.value, String(value)]);
      }
    },
  });
  return fields;
}

/** Null when the request holds no GraphQL document. */
export function parseGraphqlCall(request: {
  path: string;
  fields: RequestFields;
  json: unknown;
  document: string | null;
}): GraphqlCall | null {
  const texts = request.fields.filter(([name]) => DOCUMENT_FIELD.test(name)).map(([, value]) => value);
  if (request.document) texts.push(request.document);
  const documents = texts.map(tryParseDocument).filter((document) => document !== null);
  const operations = documents.flatMap(getOperations);
  // A document that this parser rejects may still run on the server's.
  const hasUnparsedMutation =
    documents.length < texts.length &&
    GRAPHQL_ROUTE.test(request.path) &&
    texts.some((text) => /\bmutation\b/.test(text) && text.includes('{'));
  if (operations.length === 0 && !hasUnparsedMutation) return null;

  const envelopes = request.document ? [] : [request.json].flat();
  const hasOnlyStandardKeys = envelopes.every(
    (item) =>
      item &&
      typeof item === 'object' &&
      'query' in item &&
      typeof item.query === 'string' &&
      Object.keys(item).every((key) => ENVELOPE_KEYS.includes(key)),
  );
  const mutates = hasUnparsedMutation || operations.some((name) => !name.startsWith('query.'));
  const requestFields = new Map(request.fields);
  return {
    operations,
    mutates,
    isReadOnly:
      !mutates && hasOnlyStandardKeys && documents.length === texts.length && GRAPHQL_ROUTE.test(request.path),
    fields: documents.flatMap((document) => getArguments(document, requestFields)),
  };
}
