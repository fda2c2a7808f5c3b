import { splitIdentifier } from '../../lib/words.ts';
import { isSecretName } from '../../policy/secret-names.ts';
import { isObject } from '../analysis/json-paths.ts';
import type { TargetRole } from '../client/client.ts';
import type { CrawlRoleName } from './endpoint-registry.ts';

const MAX_RECORDS = 50;
/** Between `MAX_RECORDS` and this limit, only objects whose owner is a configured role are stored. */
const MAX_OWNED_RECORDS = 100;
/** Once the store holds this many objects, each list is limited to `MAX_RECORDS_IN_LARGE_STORE`. */
const LARGE_STORE_SIZE = 30_000;
const MAX_RECORDS_IN_LARGE_STORE = 3;
const MAX_FIELDS = 40;
const MAX_DEPTH = 6;
const MAX_NAMES = 50_000;
/** Words that do not indicate a resource type. */
const STOP_WORD =
  /^(api|rest|v\d+|data|items?|results?|rows|records|edges|nodes?|content|list|all|my|mine|search|recent|latest|embedded|payload|values?|json|get|by|id)$/;
const CURRENT_USER_WORD = /^(me|whoami|self|profile|account|viewer)$/;
/** Fields that commonly identify an object in a URL, most likely first. */
const IDENTIFIER_FIELDS = [
  'id',
  'uuid',
  'slug',
  'username',
  'key',
  'code',
  'ref',
  'reference',
  'number',
  'sku',
  'handle',
  'login',
  'name',
  'title',
];
/** Parameters that name a user by their relation to a resource. */
const PERSON_WORD = /^(owner|user|author|member|collaborator|assignee|reviewer|follower|login)$/;
const OWNER_FIELD = /^(owner|user|author|creator|createdby|customer|account|login|email)(name|username|email|login)?$/;

/** One object from a JSON response. */
export interface ObservedObject {
  /** By name in lower case, without separators. */
  fields: Map<string, string | number | boolean>;
  /** The path parameter values of the URL that returned it, keyed by resource type and by `{name}`. */
  context: Map<string, string>;
  owner?: CrawlRoleName;
}

/** A source of values for an input: one field of one resource type. */
export interface ValueSource {
  resourceType: string;
  field: string;
}

export const normalizeFieldName = (name: string) => splitIdentifier(name).join('');

const toSingular = (word: string) =>
  word
    .replace(/ies$/, 'y')
    .replace(/(ss|x|ch|sh)es$/, '$1')
    .replace(/([^s])s$/, '$1');

/** Returns the resource type of a name or path: `/api/v1/my-orders/` gives `order`. */
export function inferResourceType(text: string) {
  const words = splitIdentifier(text.replace(/\{[^}]*\}/g, ''));
  const word =
    words.findLast((candidate) => !STOP_WORD.test(candidate)) ??
    words.findLast((candidate) => /^items?$/.test(candidate));
  return word && (CURRENT_USER_WORD.test(word) ? 'user' : toSingular(word));
}

export type ObservedObjectStore = ReturnType<typeof createObjectStore>;

/** Stores the objects in each role's responses, to supply values for other endpoints' inputs. */
export function createObjectStore(roles: TargetRole[]) {
  const objectsByKey = new Map<string, Map<string, ObservedObject>>();
  const fieldsByType = new Map<string, Set<string>>();
  const typesByField = new Map<string, Set<string>>();
  const rolesByUsername = new Map(
    roles.flatMap(({ name, username }) => (username ? [[username.toLowerCase(), name]] : [])),
  );

  const identifierValues = new Set<unknown>();
  const originalFieldNames = new Map<string, string>();
  let storedCount = 0;

  function storeObject(roleName: CrawlRoleName, resourceType: string, observedObject: ObservedObject) {
    if (identifierValues.size < MAX_NAMES)
      for (const field of IDENTIFIER_FIELDS) identifierValues.add(observedObject.fields.get(field));
    const objects = objectsByKey.get(`${resourceType} ${roleName}`) ?? new Map<string, ObservedObject>();
    const maxRecords = observedObject.owner
      ? MAX_OWNED_RECORDS
      : storedCount > LARGE_STORE_SIZE
        ? MAX_RECORDS_IN_LARGE_STORE
        : MAX_RECORDS;
    if (observedObject.fields.size === 0 || objects.size >= maxRecords) return;
    storedCount++;
    objectsByKey.set(
      `${resourceType} ${roleName}`,
      objects.set(JSON.stringify([...observedObject.fields, ...observedObject.context]), observedObject),
    );
    const fields = fieldsByType.get(resourceType) ?? new Set();
    for (const field of observedObject.fields.keys()) {
      if (fields.size < 5 * MAX_FIELDS) fieldsByType.set(resourceType, fields.add(field));
      const resourceTypes = typesByField.get(field) ?? new Set();
      if (resourceTypes.size < 5) typesByField.set(field, resourceTypes.add(resourceType));
    }
  }

  function findOwnerRole(object: Record<string, unknown>, nested = false): CrawlRoleName | undefined {
    for (const [name, value] of Object.entries(object).slice(0, MAX_FIELDS)) {
      if (!OWNER_FIELD.test(normalizeFieldName(name))) continue;
      const owner =
        typeof value === 'string'
          ? rolesByUsername.get(value.toLowerCase())
          : isObject(value) && !nested
            ? findOwnerRole(value, true)
            : undefined;
      if (owner) return owner;
    }
    return undefined;
  }

  function collectObjects(
    roleName: CrawlRoleName,
    value: unknown,
    resourceTypes: string[],
    context: ObservedObject['context'],
    depth: number,
  ) {
    if (!isObject(value) || depth > MAX_DEPTH) return;
    if (Array.isArray(value)) {
      for (const element of value.slice(0, 1000))
        collectObjects(roleName, isObject(element) ? element : { id: element }, resourceTypes, context, depth + 1);
      return;
    }
    const observedObject: ObservedObject = { fields: new Map(), context, owner: findOwnerRole(value) };
    const entries = Object.entries(value).slice(0, MAX_FIELDS);
    for (const [name, field] of entries) {
      const isStorableScalar =
        typeof field === 'number' ||
        typeof field === 'boolean' ||
        (typeof field === 'string' && field !== '' && field.length <= 200);
      // A nested user object is stored as its username, which is the value of `owner` in `/repos/{owner}/{repo}`.
      const username = isObject(field) ? (field.login ?? field.username) : undefined;
      if (originalFieldNames.size < MAX_NAMES) originalFieldNames.set(normalizeFieldName(name), name);
      if (isStorableScalar && !isSecretName(name)) observedObject.fields.set(normalizeFieldName(name), field);
      else if (typeof username === 'string')
        observedObject.fields.set(normalizeFieldName(name), username.slice(0, 200));
    }
    const id = observedObject.fields.get('id');
    // An object with no id of its own may be only a wrapper, such as {"count": 2, "documents": [...]}.
    const isWrapper = depth === 0 && id === undefined;
    for (const resourceType of resourceTypes) storeObject(roleName, resourceType, observedObject);
    const childContext =
      id === undefined
        ? context
        : new Map([...context, ...resourceTypes.map((resourceType): [string, string] => [resourceType, String(id)])]);
    for (const [name, child] of entries) {
      const resourceType = isObject(child) ? inferResourceType(name) : undefined;
      const isList = Array.isArray(child);
      const childTypes =
        !resourceType || (resourceType === 'item' && id === undefined)
          ? resourceTypes
          : isWrapper && isList
            ? [...new Set([resourceType, ...resourceTypes])]
            : [resourceType];
      collectObjects(roleName, child, childTypes, childContext, depth + 1);
    }
  }

  return {
    addJson: (
      roleName: CrawlRoleName,
      json: unknown,
      resourceType: string | undefined,
      context: ObservedObject['context'],
    ) => collectObjects(roleName, json, [resourceType ?? ''], context, 0),

    /** Returns a normalized field name as it was written in a response. */
    getOriginalFieldName: (field: string) => originalFieldNames.get(field) ?? field,

    /** Whether `text` is the value of an identifier field, such as a name or slug, of a stored object. */
    isKnownIdentifier: (text: string) => identifierValues.has(text),

    /** Returns the value sources for the input `name` of an endpoint of `resourceType`, most likely first. */
    findValueSources(name: string, resourceType = ''): ValueSource[] {
      const normalizedName = normalizeFieldName(name.split('.').at(-1) ?? '');
      const words = splitIdentifier(name.split('.').at(-1) ?? '');
      const typeFromName = words.length > 1 ? toSingular(words.at(-2) ?? '') : toSingular(normalizedName);
      const lastWord = words.at(-1) ?? '';
      const valueSources = new Map<string, ValueSource>();
      const addSource = (type: string, field: string) =>
        fieldsByType.get(type)?.has(field) && valueSources.set(`${type} ${field}`, { resourceType: type, field });
      const resourceTypes = [...new Set([typeFromName, resourceType])];
      for (const type of resourceTypes)
        for (const field of [normalizedName, lastWord, type + normalizedName]) addSource(type, field);
      // A parameter named after its resource type, as in `/branches/{branch}`, more likely takes a name than a number.
      if (normalizedName === resourceType)
        for (const field of ['slug', 'name', 'username']) addSource(resourceType, field);
      for (const field of [
        resourceType + normalizedName,
        ...(IDENTIFIER_FIELDS.includes(normalizedName) && normalizedName !== 'username' ? [] : [normalizedName]),
      ]) {
        for (const type of typesByField.get(field) ?? []) addSource(type, field);
      }
      // A list of files has a `path` for `{filepath}`.
      for (const field of fieldsByType.get(resourceType) ?? [])
        if (field.length > 3 && normalizedName.endsWith(field)) addSource(resourceType, field);
      if (PERSON_WORD.test(normalizedName)) for (const field of ['username', 'login']) addSource('user', field);
      for (const type of resourceTypes) {
        for (const field of IDENTIFIER_FIELDS)
          for (const fieldName of [field, type + field]) addSource(type, fieldName);
        for (const field of fieldsByType.get(type) ?? [])
          if (/(id|no|number|ref|code|key)$/.test(field)) addSource(type, field);
      }
      return [...valueSources.values()];
    },

    /** Returns the role's objects of `resourceType` that have `field`, those that it owns first. */
    getObjects(roleName: CrawlRoleName, { resourceType, field }: ValueSource): ObservedObject[] {
      const getRank = ({ owner }: ObservedObject) => (owner === roleName ? 0 : owner ? 2 : 1);
      return [...(objectsByKey.get(`${resourceType} ${roleName}`)?.values() ?? [])]
        .filter(({ fields }) => fields.has(field))
        .sort((a, b) => getRank(a) - getRank(b));
    },
  };
}
