import { type Classification, EFFECTS } from '../../contracts/effect.ts';
import type { Scope } from '../../contracts/scope.ts';
import {
  classifyRequest,
  createsAccount,
  findUnsafeAction,
  type RequestDescription,
} from '../../policy/classify-request.ts';
import { isSignificantNestedParameter } from '../../policy/resource-type.ts';
import { isPasswordField, type UnsafeAction } from '../../policy/unsafe-actions.ts';
import type { ObservedForm } from './forms.ts';
import type { NormalizedRequest } from './normalized-request.ts';
import { findOwnerEffect, findTemplate } from './scope-rules.ts';

export interface ClassifiedRequest extends Classification {
  unsafeActions: Set<UnsafeAction>;
  createsAccount: boolean;
}

/** Describes each interpretation of the request: every method, path variant and GraphQL operation. */
function listInterpretations(normalized: NormalizedRequest, form: ObservedForm | undefined): RequestDescription[] {
  const { graphql, request } = normalized;
  const isGraphql = graphql !== null && graphql.operations.length > 0 && (graphql.mutates || !normalized.isWrite);
  const query = [
    ...new URLSearchParams(normalized.query),
    ...normalized.nested.query.filter(isSignificantNestedParameter),
  ];
  const body = isGraphql ? graphql.fields : [...normalized.body, ...normalized.nested.body];
  // A POST that carries a method override stands for that method.
  const isOverridden = !isGraphql && normalized.methods.some((method) => /^(PUT|PATCH|DELETE)$/.test(method));
  const methods = normalized.methods.filter((method) => method !== 'POST' || !isOverridden);
  // All fields are classified with the first path. With the others, only the first field and the passwords matter.
  const shortBody = body.filter((field, index) => index === 0 || isPasswordField(field)).slice(0, 20);
  return methods.flatMap((method) =>
    normalized.paths.flatMap((path, index) =>
      (isGraphql ? graphql.operations : [undefined]).map((operation) => ({
        method,
        path,
        query: index === 0 ? query : query.slice(0, 20),
        body: index === 0 ? body : shortBody,
        operation,
        selector: normalized.selector,
        form: form?.structure,
        label: request.label,
      })),
    ),
  );
}

/** Returns the most restricted classification among the request's interpretations, and every unsafe action in any. */
export function classifyAllInterpretations(
  normalized: NormalizedRequest,
  scope: Scope,
  form?: ObservedForm,
): ClassifiedRequest {
  const interpretations = listInterpretations(normalized, form);
  const template = findTemplate(scope, normalized.origin, normalized.paths[0]);
  // Only the template shows that a slug in the path names an existing resource.
  const withTemplate = template?.includes('{')
    ? interpretations.filter(({ path }) => path === normalized.paths[0]).map((item) => ({ ...item, path: template }))
    : [];
  const ownerEffect = findOwnerEffect(scope, normalized);
  const classification = ownerEffect
    ? { effect: ownerEffect, evidence: `The owner set its effect to ${ownerEffect}` }
    : [...withTemplate, ...interpretations]
        .map(classifyRequest)
        .filter(({ effect }, index) => effect !== 'unknown' || index < withTemplate.length || !withTemplate.length)
        .reduce((a, b) => (EFFECTS.indexOf(b.effect) > EFFECTS.indexOf(a.effect) ? b : a));
  const unsafeActions = new Set(interpretations.map(findUnsafeAction).filter((action) => action !== null));
  if (ownerEffect) unsafeActions.delete('delete');
  return { ...classification, unsafeActions, createsAccount: interpretations.some(createsAccount) };
}
