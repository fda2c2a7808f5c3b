import { z } from 'zod';
import {
  containsContent,
  findEndpointForStep,
  getDistinctiveWords,
  hasAdditionalDenialText,
  isAccessGranted,
  isAccessRefused,
  isAdminPath,
} from '../../analysis/access-control.ts';
import { findOwnerRole, findPersonalField, listJsonFields } from '../../analysis/ownership.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { isOfferedToRole, isWithheldFromRole, listSiblingEndpoints } from '../access-intent.ts';
import { assertProof, defineAssertion, type ProofExecution } from '../assertion.ts';

/** Describes the evidence that the role of step `probe` is not meant to use its endpoint; undefined if there is none. */
function describeRestriction(
  { probe, sibling, siblingControl }: { probe: string; sibling?: string; siblingControl?: string },
  execution: ProofExecution,
): { text: string; isConclusive: boolean } | undefined {
  const { getResult, getStep, roles, surface } = execution;
  const { step, response } = getResult(probe);
  const roleName = step.role ?? '';
  const endpoint = findEndpointForStep(step, surface);
  if (!endpoint || isOfferedToRole(endpoint, roleName, surface)) return undefined;

  const siblingEndpoint = sibling && findEndpointForStep(getStep(sibling), surface);
  if (
    siblingEndpoint &&
    siblingControl &&
    isAdminPath(endpoint.path) &&
    listSiblingEndpoints(endpoint, roleName, surface).includes(siblingEndpoint) &&
    isAccessRefused(getResult(sibling).response, execution) &&
    isAccessGranted(getResult(siblingControl).response, execution)
  )
    return {
      text: `The application refuses ${roleName} on the sibling route ${siblingEndpoint.path}.`,
      isConclusive: true,
    };

  const otherRole = findOwnerRole(
    response,
    roles.filter(({ name }) => name !== roleName),
  );
  const personalField = findPersonalField(response);
  if (otherRole && personalField && isAdminPath(endpoint.path))
    return {
      text: `The response names the user of ${otherRole.name}, and contains "${personalField}".`,
      isConclusive: true,
    };

  // A crawl can miss a link, so its absence needs a review.
  if (isWithheldFromRole(endpoint, roleName, execution))
    return {
      text: `It is linked for a privileged role, and on none of the crawled pages of ${roleName}. Review whether ${roleName} is meant to have access.`,
      isConclusive: false,
    };
}

/** An unprivileged role can use a function that is meant for privileged roles. */
export const crossRoleFunctionAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('cross-role-function'),
    privileged: z.string().describe('The step in which a privileged role uses the function'),
    probe: z.string().describe('The same request as a role that is not privileged'),
    signedOut: z.string().describe('The same request with no role'),
    absent: z.string().describe('A GET as the probe’s role for a nonexistent sibling URL'),
    sibling: z.string().optional().describe('A read of a route beside it that the probe’s role is refused'),
    siblingControl: z.string().optional().describe('The same read as the privileged role'),
  }),
  getFlawClass: () => 'function-level-authorization',
  getControlStepNames: ({ privileged }) => [privileged],
  describeExpectedResult: ({ privileged, probe, signedOut }) =>
    `the same result in the responses to "${privileged}" and "${probe}", and access denied in the response to "${signedOut}".`,

  validateProof({ privileged, probe, signedOut, absent, sibling, siblingControl }, { getStep, getRequestText, roles }) {
    const [privilegedRole, unprivilegedRole] = [privileged, probe].map((name) =>
      roles.find((role) => role.name === getStep(name).role),
    );
    assertProof(
      privilegedRole?.privileged && unprivilegedRole && !unprivilegedRole.privileged,
      `Step "${privileged}" (role ${privilegedRole?.name ?? null}) must use a privileged role, and step "${probe}" (role ${unprivilegedRole?.name ?? null}) an unprivileged one`,
    );
    assertProof(
      getStep(signedOut).role === null && getStep(absent).role === unprivilegedRole.name,
      `Step "${signedOut}" must be anonymous, and step "${absent}" must use the role ${unprivilegedRole.name}`,
    );
    assertProof(
      getRequestText(privileged) === getRequestText(probe) && getRequestText(probe) === getRequestText(signedOut),
      `Steps "${privileged}", "${probe}" and "${signedOut}" must send the same request`,
    );
    assertProof(
      !sibling ||
        (siblingControl &&
          getStep(sibling).role === unprivilegedRole.name &&
          getStep(siblingControl).role === privilegedRole.name &&
          getRequestText(sibling) === getRequestText(siblingControl)),
      `Step "${sibling}" must use the role ${unprivilegedRole.name}, and "siblingControl" must send the same request as ${privilegedRole.name}`,
    );
  },

  evaluateResponses({ privileged, probe, signedOut, absent, sibling, siblingControl }, execution) {
    const { getResult, getStep } = execution;
    const restriction = describeRestriction({ probe, sibling, siblingControl }, execution);
    assertProof(
      restriction || execution.isRetest,
      `Nothing indicates that the endpoint of step "${probe}" (${getStep(probe).url}) is for privileged roles only: it is not withheld from the role's pages, no sibling route refuses the role, and it returns no other user's data`,
    );
    const [{ response }, privilegedResponse] = [getResult(probe), getResult(privileged).response];
    assertProof(
      isAccessGranted(privilegedResponse, execution) && isAccessGranted(response, execution),
      `Steps "${privileged}" (status ${privilegedResponse.status}) and "${probe}" (status ${response.status}) must both be granted access`,
    );
    assertProof(
      response.status === privilegedResponse.status && !hasAdditionalDenialText(response, privilegedResponse),
      `Step "${probe}" got status ${response.status} or access-denied text, unlike step "${privileged}" (status ${privilegedResponse.status})`,
    );
    assertProof(
      !isAccessGranted(getResult(signedOut).response, execution),
      `The anonymous step "${signedOut}" was granted access (status ${getResult(signedOut).response.status}), so the function is public`,
    );
    const isWrite = isWriteRequest(getStep(probe));
    const content = getDistinctiveWords(getResult(privileged), getResult(absent));
    if (isWrite)
      assertProof(
        listJsonFields(response).length > 0 || response.status !== 200,
        `The response to step "${probe}" (status 200, no JSON) does not show that the write was executed`,
      );
    else
      assertProof(
        content.length >= 2,
        `Step "${privileged}" got the same content as the nonexistent URL of step "${absent}"`,
      );
    assertProof(
      isWrite || containsContent(getResult(probe), getResult(absent), content),
      `The response to step "${probe}" lacks the content of the response to step "${privileged}"`,
    );

    const isExecutionShown = !isWrite || response.status === 201;
    return {
      evidence: [
        `${getStep(probe).role}, which is not privileged, got the same ${isWrite ? 'status' : 'content'} as ${getStep(privileged).role}. An anonymous request was denied.`,
        restriction?.text,
        !isExecutionShown && 'Review whether the write took effect.',
      ]
        .filter(Boolean)
        .join(' '),
      highlights: { [privileged]: null, [probe]: null, [signedOut]: null, ...(sibling && { [sibling]: null }) },
      needsReview: !restriction?.isConclusive || !isExecutionShown,
    };
  },
});
