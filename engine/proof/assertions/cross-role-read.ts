import { z } from 'zod';
import {
  containsContent,
  findEndpointForStep,
  getDistinctiveWords,
  getPathWords,
  isAccessGranted,
} from '../../analysis/access-control.ts';
import { hasLinkTo, listPrefilledValues } from '../../analysis/edit-form.ts';
import { findOwnerName, findPrivateField, hasByline, isPersonalPath } from '../../analysis/ownership.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { isHtmlResponse, isSuccessResponse, tokenizeText } from '../../analysis/response-diff.ts';
import { assertProof, assertSameEndpoint, defineAssertion, type Evidence, type ProofExecution } from '../assertion.ts';

/** Whether the application gave the identifier in step `probe` to the role of step `owner`, and not to the probe's. */
function isIdentifierWithheld(
  { getStep, getRequestText, steps, surface }: ProofExecution,
  owner: string,
  probe: string,
) {
  const seenBy = findEndpointForStep(getStep(probe), surface)?.recipe.seenBy;
  const listObservedValues = (name: string) => (seenBy?.[getStep(name).role ?? ''] ?? []).flatMap(Object.values);
  const captureSteps = steps.filter(
    ({ captures, prerequisite }) => !prerequisite && captures?.some(({ from }) => from !== 'field'),
  );
  return (
    (captureSteps.length > 0 && captureSteps.every(({ role }) => role === getStep(owner).role)) ||
    listObservedValues(owner).some(
      (value) => getRequestText(probe).includes(value) && !listObservedValues(probe).includes(value),
    )
  );
}

/** The other role gets the owner's prefilled form, to which the application links only the owner. */
function evaluateEditForm(
  { owner, probe, signedOut, absent }: Record<'owner' | 'probe' | 'signedOut' | 'absent', string>,
  [ownerPage = '', readerPage = '']: string[],
  { getResult, getStep, roles, isRetest }: ProofExecution,
): Evidence {
  const listValues = (name: string) => new Set(listPrefilledValues(getResult(name).response));
  const storedValues = listValues(owner).difference(listValues(absent)).difference(listValues(signedOut));
  assertProof(
    storedValues.size > 0 && storedValues.isSubsetOf(listValues(probe)),
    `The response to step "${probe}" lacks the stored values of the form that step "${owner}" read, or they are public`,
  );
  const { url, role: ownerRole } = getStep(owner);
  assertProof(
    !roles.some(({ name, privileged }) => name === ownerRole && privileged),
    `Step "${owner}" uses the privileged role ${ownerRole}, which is linked to other users’ forms too`,
  );
  assertProof(
    isRetest || (hasLinkTo(getResult(ownerPage).response, url) && !hasLinkTo(getResult(readerPage).response, url)),
    `The response to step "${ownerPage}" must link to ${url}, and the response to step "${readerPage}" must not`,
  );
  return {
    evidence: `${getStep(probe).role} got an edit form with its stored values. ${new URL(getStep(ownerPage).url).pathname} links ${ownerRole} to that form, and not ${getStep(probe).role}. An anonymous user could not read it.`,
    highlights: { [owner]: null, [probe]: null, [signedOut]: null },
  };
}

/** One role reads a resource that belongs to another role and that anonymous users cannot read. */
export const crossRoleReadAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('cross-role-read'),
    owner: z.string().describe('The step in which the owner reads the object'),
    probe: z.string().describe('The same request as another role, which is not privileged'),
    signedOut: z.string().describe('The same request with no role'),
    absent: z.string().describe('The owner’s request for an object that does not exist'),
    created: z.string().optional().describe('An earlier step in which the owner created the object'),
    linkPages: z
      .array(z.string())
      .length(2)
      .optional()
      .describe('For an edit form: one page, read by the owner, whom it links to the form, and by the other role'),
  }),
  getFlawClass: () => 'object-level-authorization',
  getControlStepNames: ({ owner }) => [owner],
  describeExpectedResult: ({ owner, probe, signedOut }) =>
    `the same object in the responses to "${owner}" and "${probe}", and access denied in the response to "${signedOut}".`,

  validateProof({ owner, probe, signedOut, absent, created, linkPages }, plan) {
    const { getStep, getRequestText, roles } = plan;
    const readerRole = roles.find(({ name }) => name === getStep(probe).role);
    assertProof(
      getStep(owner).role !== null && readerRole && readerRole.name !== getStep(owner).role,
      `Steps "${owner}" (role ${getStep(owner).role}) and "${probe}" (role ${getStep(probe).role}) must use two different roles`,
    );
    assertProof(
      !readerRole.privileged,
      `Step "${probe}" uses the privileged role ${readerRole.name}, which is authorized to read other users’ data`,
    );
    assertProof(
      getStep(signedOut).role === null,
      `Step "${signedOut}" must be anonymous, but has the role ${getStep(signedOut).role}`,
    );
    assertProof(
      getRequestText(owner) === getRequestText(probe) && getRequestText(owner) === getRequestText(signedOut),
      `Steps "${owner}", "${probe}" and "${signedOut}" must send the same request`,
    );
    assertProof(
      !isWriteRequest(getStep(probe)),
      `Step "${probe}" (${getStep(probe).method} ${getStep(probe).url}) must be read-only`,
    );
    assertSameEndpoint(plan, owner, absent);
    if (linkPages) {
      const [ownerPage = '', readerPage = ''] = linkPages;
      assertProof(
        getRequestText(ownerPage) === getRequestText(readerPage) &&
          getStep(ownerPage).role === getStep(owner).role &&
          getStep(readerPage).role === readerRole.name,
        `Steps "${ownerPage}" and "${readerPage}" must send the same request, as the roles of steps "${owner}" and "${probe}"`,
      );
    }
    assertProof(
      !created || (getStep(created).role === getStep(owner).role && isWriteRequest(getStep(created))),
      `Step "${created}" must be a write as the owner’s role, ${getStep(owner).role}`,
    );
  },

  evaluateResponses({ owner, probe, signedOut, absent, created, linkPages }, execution) {
    const { getResult, getStep, getRequestText, roles } = execution;
    const { response } = getResult(probe);
    assertProof(
      isAccessGranted(getResult(owner).response, execution) && isAccessGranted(response, execution),
      `Steps "${owner}" (status ${getResult(owner).response.status}) and "${probe}" (status ${response.status}) must both be granted access`,
    );
    if (linkPages) return evaluateEditForm({ owner, probe, signedOut, absent }, linkPages, execution);
    const resourceWords = getDistinctiveWords(getResult(owner), getResult(absent));
    assertProof(
      resourceWords.length >= 2,
      `Step "${owner}" got the same content as step "${absent}", which requests a nonexistent object`,
    );
    const containsResource = (name: string) => containsContent(getResult(name), getResult(absent), resourceWords);
    assertProof(containsResource(probe), `The response to step "${probe}" lacks the object that step "${owner}" read`);
    assertProof(
      !isSuccessResponse(getResult(signedOut).response) || !containsResource(signedOut),
      `The anonymous step "${signedOut}" also read the object (status ${getResult(signedOut).response.status}), so it is public`,
    );

    const [ownerRole, readerRole] = [owner, probe].map((name) =>
      roles.find((role) => role.name === getStep(name).role),
    );
    assertProof(
      !findOwnerName(getResult(owner).response, readerRole),
      `The object in the response to step "${owner}" also names the role of step "${probe}", ${readerRole?.name}`,
    );
    // A post names its author too, and is meant to be read.
    const isPrivate = findPrivateField(response) !== undefined || isPersonalPath(getPathWords(getStep(probe)));
    // An administrator is named on much shared content, as the author of a commit or the creator of a project.
    const isNameEvidence = isPrivate || !ownerRole?.privileged || !isHtmlResponse(response);
    const ownerName = isNameEvidence ? findOwnerName(response, ownerRole) : undefined;
    const wasCreatedByOwner =
      created &&
      isSuccessResponse(getResult(created).response) &&
      tokenizeText(getRequestText(created)).some((word) => /^zq/.test(word) && response.text.includes(word));
    const ownershipEvidence = wasCreatedByOwner
      ? 'which that role had just created'
      : ownerName
        ? 'which names that role as its owner'
        : undefined;
    assertProof(
      isPrivate || wasCreatedByOwner || !hasByline(response, ownerName ?? ownerRole?.name ?? ''),
      `The response to step "${probe}" names ${ownerRole?.name} only as the author of shared content`,
    );
    // A privileged role is linked to everyone's objects, shared ones too, and a crawl samples other ids for each role.
    const isWithheld = (isPrivate || !ownerRole?.privileged) && isIdentifierWithheld(execution, owner, probe);
    assertProof(
      ownershipEvidence || execution.isRetest || isWithheld,
      `Nothing indicates that the object of step "${probe}" belongs to ${ownerRole?.name}: it does not name that role, and its identifier was not given to that role alone`,
    );
    const objectText = ownershipEvidence
      ? `an object of ${ownerRole?.name}, ${ownershipEvidence}`
      : `an object whose identifier came from the responses to ${ownerRole?.name}`;
    return {
      evidence: `${readerRole?.name} read ${objectText}. An anonymous user could not.${ownershipEvidence && isPrivate ? '' : ' Review whether it is meant to be shared.'}`,
      highlights: { [owner]: null, [probe]: ownerName ?? null, [signedOut]: null },
      needsReview: !(ownershipEvidence && isPrivate),
    };
  },
});
