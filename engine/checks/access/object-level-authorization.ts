import { PLACEHOLDER_PATTERN } from '../../../contracts/proof.ts';
import type { Input } from '../../../contracts/surface.ts';
import { isAccessGranted, isReadEndpoint } from '../../analysis/access-control.ts';
import { listPrefilledValues } from '../../analysis/edit-form.ts';
import { findOwnerName, findPrivateField } from '../../analysis/ownership.ts';
import { type InputOverride, stringifyValue } from '../../analysis/request-builder.ts';
import { MissingCaptureError } from '../../proof/replay.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { detectCrossRoleAccess, findCreateEndpoint } from '../../scanner/cross-role-access.ts';
import { detectCrossRoleFormWrite } from '../../scanner/cross-role-form.ts';
import { buildObservedOverrides, getProbedInputs } from '../../scanner/endpoint-inputs.ts';
import type { Target } from '../../scanner/target.ts';
import { findWithheldLink } from './withheld-link.ts';

const MAX_OBJECTS = 8;
const isIdentifierInput = ({ position, name }: Input) =>
  position === 'path' ||
  /(?:^|[_.-])(?:id|uuid|ref|number|key)$|Id$|^(?:user(?:name)?|account|order|invoice)$/.test(name);

/** Returns an id of the same format as `id` that is very unlikely to exist. */
const buildNonexistentId = (id: string) =>
  /^\d+$/.test(id) || PLACEHOLDER_PATTERN.test(id)
    ? '987654321'
    : id.replace(/[\da-z]{1,4}(?=[^\da-z]*$)/i, (suffix) => 'f0e9'.slice(0, suffix.length));

/**
 * Returns the objects to test: those observed on the roles' pages, by the fewest roles first, then the request
 * template's.
 */
function listCandidateObjects({ endpoint }: Target, input: Input) {
  const observedValuesByRole = Object.entries(endpoint.recipe.seenBy ?? {});
  const listObservingRoles = (id: string) =>
    observedValuesByRole
      .filter(([, observedValues]) => observedValues.some((values) => values[input.name] === id))
      .map(([role]) => role);
  const allValues = [
    ...observedValuesByRole.flatMap(([, observedValues]) => observedValues),
    { [input.name]: stringifyValue(input.value) },
  ];
  const valuesById = new Map(
    allValues.flatMap((values) => (values[input.name] ? [[values[input.name] ?? '', values] as const] : [])),
  );
  return [...valuesById]
    .map(([id, values]) => ({
      id,
      observingRoles: listObservingRoles(id),
      overrides: [{ input, value: id }, ...buildObservedOverrides(endpoint, values)] as InputOverride[],
    }))
    .toSorted((a, b) => (a.observingRoles.length || 9) - (b.observingRoles.length || 9))
    .slice(0, MAX_OBJECTS);
}

export const objectLevelAuthorizationCheck: EndpointCheck = {
  id: 'object-level-authorization',
  title: 'Access to another user’s object',
  cwe: 'CWE-639',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:H/I:N/A:N' },
  description:
    'The endpoint checks that the caller is signed in, but not that the object is theirs. Any user can read or change other users’ objects by changing the id (IDOR).',
  method:
    'A second role reads an object that is shown to belong to the first role, or its edit form to which only the first role is linked, and an anonymous user cannot. On staging, it also changes or deletes an object that the first role has just created.',
  remediation:
    'Load the object through the caller’s own account or tenant, in the same query, and return 404 when it is not theirs. Ids that are hard to guess are no substitute.',
  budget: 200,
  scope: 'endpoint',
  isApplicable: (endpoint, roles) =>
    roles.length > 1 &&
    roles.some(({ privileged }) => !privileged) &&
    (isReadEndpoint(endpoint)
      ? getProbedInputs(endpoint).some(isIdentifierInput)
      : endpoint.method === 'POST' &&
        (endpoint.type === 'api-endpoint' || endpoint.recipe.form?.state === 'prefilled')),
  findRetestEndpoint: ({ endpoint, proof }, surface) =>
    endpoint && proof.assertion.created ? findCreateEndpoint(endpoint, surface) : undefined,

  async *run(target) {
    if (target.endpoint.recipe.form?.state === 'prefilled') return yield* detectCrossRoleFormWrite(target);
    if (target.isWrite) return yield* detectCrossRoleAccess(target);
    for (const input of target.inputs.filter(isIdentifierInput)) {
      for (const { id, observingRoles, overrides } of listCandidateObjects(target, input)) {
        /** Returns the response if the role is granted access. */
        const readAsRole = async (role: string | null) => {
          const step = target.buildStep('read', overrides, role);
          try {
            const { response } = await target.memoizePerEndpoint(JSON.stringify(step), () => target.send(step));
            return isAccessGranted(response, target) ? response : undefined;
          } catch (error) {
            // A role that is denied a prerequisite cannot send the request.
            if (!(error instanceof MissingCaptureError)) throw error;
          }
        };
        // If one object is public, the endpoint is.
        if (await readAsRole(null)) break;

        for (const owner of target.roles) {
          const response = await readAsRole(owner.name);
          if (!response) continue;
          const isOwned = findOwnerName(response, owner) || observingRoles.join() === owner.name;
          // A privileged role is linked to everyone's forms.
          const isOwnForm =
            !owner.privileged && observingRoles.includes(owner.name) && listPrefilledValues(response).length > 0;
          if (!isOwned && !isOwnForm) continue;
          for (const readerRole of target.roles.filter((role) => role !== owner && !role.privileged)) {
            // An object that is linked on a role's pages is shared with that role, unless it contains private data.
            if (
              (observingRoles.includes(readerRole.name) || observingRoles.includes('')) &&
              !findPrivateField(response)
            )
              continue;
            if (!(await readAsRole(readerRole.name))) continue;
            const steps = [
              target.buildStep('owner reads', overrides, owner.name),
              target.buildStep('other role reads', overrides, readerRole.name),
              target.buildStep('anonymous read', overrides, null),
              target.buildStep('no such object', [...overrides, { input, value: buildNonexistentId(id) }], owner.name),
            ];
            const [ownerStep, probe, signedOut, absent] = steps.map(({ name }) => name);
            const assertion = { kind: 'cross-role-read', owner: ownerStep, probe, signedOut, absent };
            const linkSteps = isOwnForm && (await findWithheldLink(target, overrides, owner.name, readerRole.name));
            if (linkSteps) {
              const linkPages = linkSteps.map(({ name }) => name);
              yield { input, proof: target.buildProof([...steps, ...linkSteps], { ...assertion, linkPages }) };
            }
            if (isOwned) yield { input, proof: target.buildProof(steps, assertion) };
          }
        }
      }
    }
  },
};
