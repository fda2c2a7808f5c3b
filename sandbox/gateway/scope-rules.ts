import type { ActionRule, Scope } from '../../contracts/scope.ts';
import { parseEndpointPath, stripSelector } from '../../http/endpoint-key.ts';
import { createTemplateIndex } from '../../http/path-template.ts';
import { coversPath, matchesGlob } from '../../lib/glob.ts';
import type { NormalizedRequest } from './normalized-request.ts';

type ScopeEndpoint = Scope['endpoints'][number];

/** Servers answer HEAD by running the GET handler. */
const usesMethod = (normalized: NormalizedRequest, method: string) =>
  normalized.methods.includes(method.toUpperCase()) ||
  (method.toUpperCase() === 'GET' && normalized.methods.includes('HEAD'));

export function violatesRule(normalized: NormalizedRequest, rule: ActionRule, isSignIn: boolean): boolean {
  if (rule.path === null) {
    // A read-only app still signs in, and still answers GraphQL queries unless POST is forbidden by name.
    if (isSignIn) return false;
    if (!normalized.isWrite && normalized.graphql?.isReadOnly && !/\bposts?\b/i.test(rule.source)) return false;
  }
  const { methods, path } = rule;
  return (
    (!methods || methods.some((method) => usesMethod(normalized, method))) &&
    (path === null || normalized.paths.some((pathVariant) => coversPath(path, pathVariant)))
  );
}

/** Whether the request has the operation, the parameter values (`page=search`) or the fields that `selector` lists. */
function matchesSelector(normalized: NormalizedRequest, method: string, selector: string): boolean {
  if (/^(query|mutation|subscription)\./.test(selector))
    return normalized.graphql?.operations.includes(selector) ?? false;
  if (!usesMethod(normalized, method)) return false;
  if (!selector || selector === normalized.selector) return true;
  const normalizeText = (text: string) => text.replace(/[^\w=./[\]-]/g, '_').toLowerCase();
  const sent = new Set(
    normalized.fields
      .flatMap(([name, value]) => [name.replace(/\d+/g, ''), `${name}=${value.slice(0, 200)}`])
      .map(normalizeText),
  );
  // A selector of more than four parts is stored as three parts and a hash.
  const parts = selector.replace(/^((?:[^,]+,){3})[\da-f]{6}$/, '$1').split(/[&,]/);
  return parts.every((part) => part === '' || sent.has(normalizeText(part)));
}

export function isExcluded(normalized: NormalizedRequest, { origin, method, path }: Scope['excluded'][number]) {
  const { pathTemplate, selector } = parseEndpointPath(path);
  return (
    origin === normalized.origin &&
    normalized.paths.some((pathVariant) => matchesGlob(pathTemplate, pathVariant)) &&
    matchesSelector(normalized, method, selector)
  );
}

/** An `allowedActions` entry applies only if it matches every interpretation of the request. */
export function isAllowedAction(normalized: NormalizedRequest, allowedActions: string[]): boolean {
  const methods =
    normalized.methods.length > 1
      ? normalized.methods.filter((method) => method !== 'POST' || normalized.graphql)
      : normalized.methods;
  const operations = normalized.graphql?.mutates ? normalized.graphql.operations : [''];
  const paths = normalized.paths.filter((path) => !normalized.paths[0].startsWith(`${path}.`));
  return allowedActions.some((entry) => {
    const [verb = '', glob = ''] = entry.trim().split(/\s+/);
    const { pathTemplate, selector } = parseEndpointPath(glob);
    return (
      methods.every((method) => verb === '*' || verb.toUpperCase() === method) &&
      paths.every((path) => matchesGlob(pathTemplate, path)) &&
      (!selector || (operations.length > 0 && operations.every((name) => matchesGlob(selector, name))))
    );
  });
}

function indexEndpoints(endpoints: ScopeEndpoint[]) {
  const templates = new Map<string, ReturnType<typeof createTemplateIndex>>();
  for (const { origin, path } of endpoints) templates.getOrInsertComputed(origin, createTemplateIndex).add(path);
  return { templates, endpointsByUrl: Map.groupBy(endpoints, ({ origin, path }) => origin + stripSelector(path)) };
}

const indexes = new WeakMap<ScopeEndpoint[], ReturnType<typeof indexEndpoints>>();

/** Returns the known path template that `path` matches, which tells a slug from a literal segment. */
export const findTemplate = ({ endpoints }: Scope, origin: string, path: string): string | undefined =>
  indexes.getOrInsertComputed(endpoints, indexEndpoints).templates.get(origin)?.find(path);

/** Returns the effect that the owner set for the request's endpoint. It holds only for an unambiguous request. */
export function findOwnerEffect(scope: Scope, normalized: NormalizedRequest): ScopeEndpoint['effect'] {
  const { origin, paths, graphql, request } = normalized;
  const isAmbiguous =
    (graphql?.operations.length ?? 0) > 1 ||
    request.headers.some(([name]) => /^x[-_].*(method|url|uri|path)/i.test(name)) ||
    paths.some((path) => path.includes('..'));
  if (isAmbiguous) return null;
  const { endpointsByUrl } = indexes.getOrInsertComputed(scope.endpoints, indexEndpoints);
  const [endpoint] = (endpointsByUrl.get(origin + findTemplate(scope, origin, paths[0])) ?? [])
    .filter(({ method, path }) => matchesSelector(normalized, method, parseEndpointPath(path).selector))
    .sort((a, b) => b.path.length - a.path.length);
  const hasOverride = !graphql && normalized.methods.length > 1 && !endpoint?.path.includes('_method=');
  return hasOverride ? null : (endpoint?.effect ?? null);
}
