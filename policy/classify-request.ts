import { unescape as percentDecode } from 'node:querystring';
import pluralize from 'pluralize';
import type { Classification, Effect, FormStructure } from '../contracts/effect.ts';
import {
  ACCOUNT_TYPE,
  COMMAND_PARAMETER,
  COMMAND_VERB,
  CONFIGURATION_SECTION,
  CREATE_VERB,
  CREDENTIAL_COLLECTION,
  DISPLAY_PREFERENCE,
  DISPLAY_VERB,
  LINK_TOKEN_PARAMETER,
  LIST_VIEW_LABEL,
  MODIFY_VERB,
  OWNER_PARAMETER,
  QUERY_VERB,
  RESOURCE_VERB,
  RETRIEVAL_VERB,
  SINGLETON_RESOURCE,
  STORE_VERB,
  TOKEN_ISSUANCE,
} from './keywords.ts';
import {
  getResourceType,
  getRouteType,
  isPrimaryIdField,
  isResourceReference,
  type Parameter,
} from './resource-type.ts';
import { isCsrfTokenName } from './secret-names.ts';
import {
  classifyUnsafeAction,
  isPasswordField,
  looksLikeId,
  looksLikeSignIn,
  looksLikeSignUp,
  normalizeWords,
  type UnsafeAction,
} from './unsafe-actions.ts';

export interface RequestDescription {
  method: string;
  /** A path or a path template, without a query. */
  path: string;
  query: Parameter[];
  /** The fields of the body, or the arguments of the GraphQL operation. */
  body: Parameter[];
  /** The top-level GraphQL field, as `query.orders` or `mutation.createNote`. */
  operation?: string;
  /** The selector of its endpoint key, which names a SOAP operation. */
  selector?: string;
  /** The text of the link or button, or the schema's summary. */
  label?: string;
  /** The form that the request submits. */
  form?: FormStructure;
}

const MAX_COMMAND_WORDS = 4;
const STATIC_FILE = /\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|woff2?|ttf)$/i;

const classifyAs = (effect: Effect, evidence: string): Classification => ({ effect, evidence });
const quoteText = (text: string) => `"${text.slice(0, 60)}"`;

function parsePath(path: string) {
  const segments = percentDecode(path).split('/').filter(Boolean);
  const phrases = segments.map((segment) =>
    looksLikeId(segment) ? '' : normalizeWords(segment.replace(/\.\w{1,6}$/, '')),
  );
  return {
    phrases: phrases.filter(Boolean),
    /** The last segment that is not an identifier. */
    name: phrases.findLast(Boolean) ?? '',
    identifier: segments.findLast(looksLikeId),
    /** The `approve` of `/posts/5/approve`. */
    afterIdentifier: looksLikeId(segments.at(-2) ?? '') ? (phrases.at(-1) ?? '') : '',
    endsWithIdentifier: looksLikeId(segments.at(-1) ?? ''),
  };
}

const getCommandValues = (parameters: Parameter[]) =>
  parameters.filter(([name]) => COMMAND_PARAMETER.test(name)).map(([, value]) => normalizeWords(value.slice(0, 200)));

const isCommandPhrase = (phrase: string) => COMMAND_VERB.test(phrase) && phrase.split(' ').length <= MAX_COMMAND_WORDS;

export const isDisplayPreference = ([name, value]: Parameter): boolean =>
  DISPLAY_PREFERENCE.test(normalizeWords(`${name.slice(0, 20)} ${value.slice(0, 20)}`));

const getCommandLabel = ({ method, label = '' }: RequestDescription) =>
  method === 'GET' && LIST_VIEW_LABEL.test(normalizeWords(label.slice(0, 60))) ? '' : label;

/** Returns the part of a GET that is a command, if there is one. */
function findCommandInGet(request: RequestDescription): string | undefined {
  const { path, query } = request;
  const { phrases, name, afterIdentifier, endsWithIdentifier, identifier } = parsePath(path);
  const commandValues = getCommandValues(query);
  const labelWords = normalizeWords(getCommandLabel(request).slice(0, 300));
  const switches = query.filter(([, value]) => /^(\d*|true|yes|on)$/.test(value)).map(([key]) => normalizeWords(key));
  const command = [name, labelWords, ...commandValues, ...switches].find(isCommandPhrase);
  if (command) return command;
  const preference = query.find(isDisplayPreference);
  if (preference) return preference.join('=');
  if (afterIdentifier === 'archive' && !endsWithIdentifier) return afterIdentifier;
  if (TOKEN_ISSUANCE.test(phrases.slice(-2).join(' ')) || TOKEN_ISSUANCE.test(name)) return name;
  if ((query.length > 0 || endsWithIdentifier) && STORE_VERB.test(name)) return name;

  const referenceCount = query.filter(([key, value]) => isResourceReference(key, value)).length;
  // `/update?id=3` opens a form, and `/update?id=3&title=x` submits it.
  if (referenceCount > 0 && query.length > 1 && MODIFY_VERB.test(name) && !DISPLAY_VERB.test(name)) return name;

  const hasReference = identifier !== undefined || referenceCount > 0;
  const verb = hasReference && [name, labelWords, ...commandValues].find((phrase) => RESOURCE_VERB.test(phrase));
  // `/archive/2024` and `/release/3` are pages: a noun in front of an identifier names its collection.
  if (verb && !(verb === name && endsWithIdentifier && phrases.length === 1)) return verb;

  // Only a change needs a CSRF token.
  if (!query.some(([key]) => isCsrfTokenName(key) || LINK_TOKEN_PARAMETER.test(key))) return undefined;
  return [afterIdentifier, ...commandValues].find((phrase) => !QUERY_VERB.test(phrase) && !DISPLAY_VERB.test(phrase));
}

function classifyGet(request: RequestDescription): Classification {
  const command = !STATIC_FILE.test(request.path) && findCommandInGet(request);
  return command
    ? classifyAs('action', `The ${request.method} is the command ${quoteText(command)}`)
    : classifyAs('read', `It is a ${request.method} that names no command`);
}

function classifyOperation(operation: string, body: Parameter[]): Classification {
  const [type = '', field = ''] = operation.split('.');
  const name = normalizeWords(field);
  const isCreation = CREATE_VERB.test(name.split(' ')[0] ?? '') || name.startsWith('post ');
  if (type === 'query') {
    const isCommand = COMMAND_VERB.test(name) || MODIFY_VERB.test(name) || /^(create|add|insert) /.test(name);
    return isCommand
      ? classifyAs('action', `The GraphQL query ${quoteText(field)} is a command`)
      : classifyAs('read', 'It is a GraphQL query');
  }
  if (looksLikeSignIn(name) && body.some(isPasswordField)) return classifyAs('login', 'It signs in with a password');
  if (body.some(([key]) => isPrimaryIdField(key)) || MODIFY_VERB.test(name))
    return classifyAs('update', `The mutation ${quoteText(field)} addresses an existing resource`);
  if (isCreation || looksLikeSignUp(name))
    return classifyAs('create', `The mutation ${quoteText(field)} adds a resource`);
  return body.some(([key, value]) => isResourceReference(key, value))
    ? classifyAs('action', `The mutation ${quoteText(field)} acts on an existing resource`)
    : classifyAs('unknown', `Nothing shows that the mutation ${quoteText(field)} only adds a resource`);
}

function classifyPost({ path, query, body, form, label = '' }: RequestDescription): Classification {
  const { phrases, name, identifier, endsWithIdentifier } = parsePath(path);
  const isSignUp = looksLikeSignUp(name);
  if (!isSignUp && (looksLikeSignIn(name) || looksLikeSignIn(label)) && body.some(isPasswordField))
    return classifyAs('login', 'It signs in with a password');
  if (form?.state === 'prefilled') return classifyAs('update', 'Its form is prefilled from stored state');
  if (form?.state === 'selection') return classifyAs('action', 'Its form only selects existing things');

  const commandValues = getCommandValues([...query, ...body]);
  const isCreation = CREATE_VERB.test(name) || commandValues.some((value) => CREATE_VERB.test(value));
  const routeType = getRouteType(path, query);
  const namesSubject = ([key, value]: Parameter) =>
    (isPrimaryIdField(key) && isResourceReference('id', value)) ||
    (!form && /id$/i.test(key) && getResourceType(key) === routeType && isResourceReference(key, value));
  const reference =
    form?.references.find((key) => !(isCreation && OWNER_PARAMETER.test(normalizeWords(key)))) ??
    query.find(([key, value]) => isResourceReference(key, value))?.[0] ??
    body.find(namesSubject)?.[0];
  if (reference) return classifyAs('action', `Its parameter ${quoteText(reference)} names an existing resource`);
  if (endsWithIdentifier) return classifyAs('update', 'Its path ends with the identifier of an existing resource');

  const command = [name, ...commandValues].find((phrase) => isCommandPhrase(phrase) || RESOURCE_VERB.test(phrase));
  if (command && !isCreation) return classifyAs('action', `It is the command ${quoteText(command)}`);
  if (!isCreation && (SINGLETON_RESOURCE.test(name) || MODIFY_VERB.test(name)) && !/^save\b/.test(name))
    return classifyAs('update', `${quoteText(name)} names something that is stored once`);
  if (CREDENTIAL_COLLECTION.test(name) || body.some(([key]) => /^scopes?\b/.test(key)))
    return classifyAs('action', 'It adds a credential to an account');
  if (identifier) return classifyAs('action', 'Its path names an existing resource');
  if (phrases.some((phrase) => CONFIGURATION_SECTION.test(phrase)))
    return classifyAs('action', 'It adds to the settings of an existing account or site');

  if (form) return classifyAs('create', 'Its form is blank and names no existing resource');
  if (isCreation || isSignUp || QUERY_VERB.test(name) || (name !== '' && pluralize.isPlural(name)))
    return classifyAs('create', 'It is a POST to a collection');
  return classifyAs('unknown', 'It has no blank form and does not go to a collection');
}

/** A SOAP operation is classified like the GraphQL mutation of the same name. */
const findSoapOperation = ({ selector = '' }: RequestDescription) =>
  /(?:^|&)operation=([^&]+)/.exec(selector)?.[1]?.replace(/^/, 'mutation.');

function isSoapRetrieval(request: RequestDescription): boolean {
  const name = normalizeWords(findSoapOperation(request)?.replace('mutation.', '') ?? '');
  return RETRIEVAL_VERB.test(name) && !/ (and|or) /.test(name);
}

function classifySoapOperation(request: RequestDescription, operation: string): Classification {
  const pathClassification = classifyPost({ ...request, body: [] });
  if (['update', 'action'].includes(pathClassification.effect)) return pathClassification;
  // Like a POST to `/search`, it may still store something.
  if (isSoapRetrieval(request)) return classifyAs('create', 'It is a SOAP operation that retrieves data');
  const { effect, evidence } = classifyOperation(operation, request.body);
  return classifyAs(effect, evidence.replace('mutation', 'SOAP operation'));
}

export function findUnsafeAction(request: RequestDescription): UnsafeAction | null {
  const { method, path, query, body, operation = findSoapOperation(request) ?? '' } = request;
  const url = `${path.replace(/[?#]/g, '/')}#${operation}`;
  return classifyUnsafeAction({ method, url, label: getCommandLabel(request), fields: [...query, ...body] });
}

/** Whether what the request creates, if anything, is an account. */
export function createsAccount(request: RequestDescription): boolean {
  const { path, body, operation = findSoapOperation(request), label = '' } = request;
  if (isSoapRetrieval(request)) return false;
  return (
    body.some((field) => field[1] !== '' && isPasswordField(field)) ||
    looksLikeSignUp(`${operation ?? parsePath(path).name} ${label}`) ||
    ACCOUNT_TYPE.test(operation ? getResourceType(operation) : getRouteType(path))
  );
}

/** Classifies what a request does. Structure decides first; keywords can only restrict a request further. */
export function classifyRequest(request: RequestDescription): Classification {
  const { body, operation } = request;
  const method = request.method.toUpperCase();
  const unsafeAction = findUnsafeAction(request);
  if (unsafeAction === 'delete' || method === 'DELETE') return classifyAs('delete', 'It deletes a resource');

  const soapOperation = method === 'POST' && findSoapOperation(request);
  if (soapOperation) return classifySoapOperation(request, soapOperation);

  const isRead = ['GET', 'HEAD', 'OPTIONS'].includes(method);
  const classification = operation
    ? classifyOperation(operation, body)
    : isRead
      ? classifyGet(request)
      : method === 'POST'
        ? classifyPost(request)
        : classifyAs('update', `It is a ${method}`);
  const isUnsafeRead = unsafeAction && classification.effect === 'read';
  return isUnsafeRead ? classifyAs('action', `It is an unsafe action (${unsafeAction})`) : classification;
}
