import type { CreatedResource } from '../../contracts/resources.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import {
  findPathReferences,
  findUrlReferences,
  getResourceType,
  getRouteType,
  isPrimaryIdField,
  isResourceReference,
  type ResourceReference,
  toParameterReference,
} from '../../policy/resource-type.ts';
import { looksLikeId } from '../../policy/unsafe-actions.ts';
import { type ObservedForm, sendsFormReferences } from './forms.ts';
import type { NormalizedRequest } from './normalized-request.ts';

export interface OwnershipEvidence {
  /** Returns the live resource that the run created under this reference. */
  findResource(reference: ResourceReference): CreatedResource | undefined;
  findTemplate(path: string): string | undefined;
  form: ObservedForm | undefined;
}

/** The resource whose page served the form, if the form shows that resource's marker. */
function findFormOwner({ form, findResource }: OwnershipEvidence): CreatedResource | undefined {
  if (!form) return undefined;
  return findUrlReferences(new URL(form.pageUrl))
    .map(findResource)
    .findLast((resource) => resource?.marker && form.markers.includes(resource.marker));
}

function findOwnerOfVariant(normalized: NormalizedRequest, path: string, evidence: OwnershipEvidence) {
  const { findResource, form } = evidence;
  const operations = normalized.graphql?.mutates ? normalized.graphql.operations : [];
  if (operations.length > 1 || path.split('/').includes('..')) return undefined;

  // From the first created resource on, every identifier must be one too: a server may ignore the parent's.
  const pathReferences = findPathReferences(path, evidence.findTemplate(path));
  const firstIndex = pathReferences.findIndex(findResource);
  const innerReferences = pathReferences.slice(Math.max(firstIndex, 0));
  if (
    innerReferences.some(
      (reference) =>
        !findResource(reference) && (firstIndex < 0 || (looksLikeId(reference.id) && !hasRecordMarker(reference.id))),
    )
  )
    return undefined;
  const pathOwner = innerReferences.map(findResource).findLast(Boolean);

  const query = [...new URLSearchParams(normalized.query)];
  const routeType = operations[0] ? getResourceType(operations[0]) : getRouteType(path, query);
  const body = operations[0] ? (normalized.graphql?.fields ?? []) : normalized.body;
  const isAsServed = form !== undefined && sendsFormReferences(normalized, form);
  const formOwner = isAsServed ? findFormOwner(evidence) : undefined;
  const findParameterOwner = (parameter: [string, string]) =>
    findResource(toParameterReference(parameter, routeType)) ??
    [pathOwner, formOwner].find((owner) => owner?.ids.includes(parameter[1]));

  const required = [
    ...query.filter(([name, value]) => isResourceReference(name, value) && (!pathOwner || looksLikeId(value))),
    ...body.filter(([name, value]) => isPrimaryIdField(name) && isResourceReference('id', value)),
  ].map(findParameterOwner);
  if (required.includes(undefined) || (form && !isAsServed)) return undefined;

  // Other references, such as a form's author, are context. One that names the route's own type is not.
  const named = body.filter(([name, value]) =>
    form ? form.structure.references.includes(name) : isResourceReference(name, value) && looksLikeId(value),
  );
  const isForeignSubject = (parameter: [string, string]) =>
    getResourceType(parameter[0]) === routeType && !findParameterOwner(parameter);
  if (!formOwner && named.some(isForeignSubject)) return undefined;
  return required.at(-1) ?? pathOwner ?? formOwner ?? named.map(findParameterOwner).find(Boolean);
}

/** Returns the created resource that the request addresses under every interpretation, if it addresses no other. */
export function findAddressedResource(normalized: NormalizedRequest, evidence: OwnershipEvidence) {
  const owners = normalized.paths.map((path) => findOwnerOfVariant(normalized, path, evidence));
  return owners.includes(undefined) ? undefined : owners[0];
}
