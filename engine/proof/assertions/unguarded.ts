import { z } from 'zod';
import { CREDENTIAL_HEADER_NAME } from '../../../policy/secret-names.ts';
import { normalizeWords } from '../../../policy/unsafe-actions.ts';
import {
  containsContent,
  findEndpointForStep,
  getDistinctiveWords,
  getPathWords,
  isAccessGranted,
  isAccessRefused,
  isAdminPath,
} from '../../analysis/access-control.ts';
import {
  findOwnerField,
  findOwnerRole,
  findPersonalField,
  findPrivateField,
  listJsonFields,
} from '../../analysis/ownership.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { listSiblingEndpoints, PUBLIC_PATH_PATTERN } from '../access-intent.ts';
import { assertProof, defineAssertion, type ProofExecution } from '../assertion.ts';

const EMAIL_PATTERN = /\w@[\w-]{1,60}\.[a-z]{2}/g;
/** Resource types that are never public, unlike a note or a ticket. */
export const PRIVATE_RESOURCE_PATTERN =
  /\b(?:order|invoice|receipt|payslip|statement|payment|wallet|booking|inbox)s?\b/;

/** Describes the evidence that the endpoint of step `probe` is not meant to be public; undefined if there is none. */
function describeRestriction(
  { probe, sibling }: { probe: string; sibling?: string },
  execution: ProofExecution,
): { text: string; isConclusive: boolean } | undefined {
  const { getResult, getStep, roles, surface } = execution;
  const { step, response } = getResult(probe);
  const endpoint = findEndpointForStep(step, surface);
  // In /repos/ann/invoices the word is only a parameter's value.
  const pathWords = endpoint ? normalizeWords(endpoint.path.replace(/\{[^}]*\}/g, '')) : getPathWords(step);
  const isAdmin = isAdminPath(pathWords);
  const isWrite = isWriteRequest(step);

  if (!isWrite) {
    const ownerRole = findOwnerRole(response, roles);
    const ownerField = findOwnerField(response);
    const [privateField, personalField] = [findPrivateField(response), findPersonalField(response)];
    if (PRIVATE_RESOURCE_PATTERN.test(pathWords) && (ownerRole || (ownerField && endpoint?.authRequired)))
      return {
        text: `The data belongs to a user: it names ${ownerRole?.name ?? `one in "${ownerField}"`}.`,
        isConclusive: true,
      };
    if (ownerRole && privateField)
      return {
        text: `The data names the user of ${ownerRole.name}, and contains "${privateField}".`,
        isConclusive: true,
      };
    if (isAdmin && personalField)
      return { text: `It contains personal data, in "${personalField}".`, isConclusive: true };
    // A page's footer may contain one or two email addresses.
    const emailCount = listJsonFields(response).length === 0 ? (response.text.match(EMAIL_PATTERN)?.length ?? 0) : 0;
    if (isAdmin && emailCount > 2) return { text: `It lists ${emailCount} email addresses.`, isConclusive: false };
  }

  // A schema's global `security` also covers its public routes, so the declaration alone shows nothing.
  const siblingEndpoint = sibling && findEndpointForStep(getStep(sibling), surface);
  if (
    endpoint?.authRequired &&
    siblingEndpoint &&
    listSiblingEndpoints(endpoint, null, surface).includes(siblingEndpoint) &&
    isAccessRefused(getResult(sibling).response, execution)
  )
    return {
      text: `The endpoint is declared to require authentication, and the application enforces that on the sibling route ${siblingEndpoint.method} ${siblingEndpoint.path}.`,
      isConclusive: isWrite ? response.status === 201 : isAdmin || PRIVATE_RESOURCE_PATTERN.test(pathWords),
    };
}

/** An anonymous request returns a user's data, or succeeds although a sibling route refuses it. */
export const unguardedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('unguarded'),
    probe: z.string().describe('The request with no role'),
    signedIn: z.string().optional().describe('The same request as a role, if there is one'),
    absent: z.string().describe('A GET with no role for a nonexistent sibling URL'),
    sibling: z.string().optional().describe('A read with no role of a route beside it, which is refused'),
  }),
  getFlawClass: () => 'missing-authentication',
  getControlStepNames: ({ signedIn, absent }) => [signedIn ?? absent],
  describeExpectedResult: ({ probe, absent }) =>
    `data in the response to "${probe}", which has no session, and none for "${absent}".`,

  validateProof({ probe, signedIn, absent, sibling }, plan) {
    const { getStep, getRequestText, steps } = plan;
    assertProof(
      getStep(probe).role === null && getStep(absent).role === null,
      `Step "${probe}" (role ${getStep(probe).role}) and control "${absent}" must be anonymous`,
    );
    assertProof(
      new URL(getStep(probe).url).origin === new URL(getStep(absent).url).origin,
      `Control "${absent}" (${getStep(absent).url}) must have the same origin as step "${probe}" (${getStep(probe).url})`,
    );
    assertProof(
      !getStep(probe).headers.some(([name]) => CREDENTIAL_HEADER_NAME.test(name)),
      `Step "${probe}" must not send a session header, but sends [${getStep(probe)
        .headers.map(([name]) => name)
        .join(', ')}]`,
    );
    assertProof(
      !steps.some(({ role, captures }) => captures && role !== null),
      `Step "${steps.find(({ role, captures }) => captures && role !== null)?.name}" captures a value as a role, which an anonymous user could not obtain`,
    );
    assertProof(
      !steps.some((candidate) => candidate.captures && isWriteRequest(candidate)),
      `Step "${steps.find((candidate) => candidate.captures && isWriteRequest(candidate))?.name}" captures a value from a write, which could be a sign-in or sign-up`,
    );
    assertProof(
      !signedIn || (getStep(signedIn).role && getRequestText(signedIn) === getRequestText(probe)),
      `Step "${signedIn}" must have a role and send the same request as step "${probe}"`,
    );
    assertProof(!sibling || getStep(sibling).role === null, `Step "${sibling}" must be anonymous`);
    assertProof(
      !PUBLIC_PATH_PATTERN.test(getPathWords(getStep(probe))),
      `The URL of step "${probe}" (${getStep(probe).url}) is of a kind that is meant to be public`,
    );
  },

  evaluateResponses({ probe, signedIn, absent, sibling }, execution) {
    const { getResult, getStep } = execution;
    const { response } = getResult(probe);
    assertProof(
      isAccessGranted(response, execution),
      `The anonymous step "${probe}" was denied (status ${response.status})`,
    );
    const fields = listJsonFields(response);
    const isWrite = isWriteRequest(getStep(probe));
    // A form that is shown again is a 200 too.
    assertProof(
      !isWrite || fields.length > 0 || response.status !== 200,
      `The response to step "${probe}" (status 200, no JSON) does not show that the write was executed`,
    );
    const content = getDistinctiveWords(getResult(signedIn ?? probe), getResult(absent));
    assertProof(
      content.length >= 2 || response.status !== getResult(absent).response.status,
      `Step "${probe}" got the same response as the nonexistent URL of step "${absent}" (status ${response.status})`,
    );
    assertProof(
      !signedIn || getResult(signedIn).response.status === response.status,
      `Step "${signedIn}" got a different status than the anonymous step "${probe}" (${response.status})`,
    );
    assertProof(
      isWrite || containsContent(getResult(probe), getResult(absent), content, 0.9),
      `The response to the anonymous step "${probe}" lacks content of the response to step "${signedIn ?? probe}"`,
    );

    assertProof(
      isWrite || execution.isRetest || getDistinctiveWords(getResult(probe), getResult(absent)).length > 0,
      `The response to step "${probe}" contains no data`,
    );
    const restriction = describeRestriction({ probe, sibling }, execution);
    assertProof(
      restriction || execution.isRetest,
      `Nothing indicates that the endpoint of step "${probe}" (${getStep(probe).url}) requires authentication: it returns no user's data, and no sibling route refuses an anonymous request`,
    );
    return {
      evidence: [
        `A request with no session was ${isWrite ? `accepted (status ${response.status})` : 'served the data'}.`,
        restriction?.text,
        restriction?.isConclusive === false && 'Review whether it is meant to be public.',
      ]
        .filter(Boolean)
        .join(' '),
      highlights: { [probe]: null, [absent]: null, ...(sibling && { [sibling]: null }) },
      needsReview: !restriction?.isConclusive,
    };
  },
});
