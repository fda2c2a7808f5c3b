import { z } from 'zod';
import { formatPlaceholder, NONCE, PLACEHOLDER_PATTERN } from '../../../contracts/proof.ts';
import { getPathWords, isAccessGranted } from '../../analysis/access-control.ts';
import { findPrivateField, isPersonalPath } from '../../analysis/ownership.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { assertProof, assertStepOrder, defineAssertion } from '../assertion.ts';

/** One role changes or deletes an object that another role has just created. */
export const crossRoleWriteAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('cross-role-write'),
    created: z.string().describe('The POST in which the owner creates the object and captures its id'),
    before: z.string().describe('The owner reads the object by that id'),
    refused: z.string().optional().describe('The other role sends the same request, and is refused'),
    probe: z.string().describe('Another role, not privileged, deletes it or writes the nonce into it'),
    after: z.string().describe('The owner reads it again'),
  }),
  getFlawClass: () => 'object-level-authorization',
  getControlStepNames: ({ created }) => [created],
  describeExpectedResult: ({ before, probe, after }) =>
    `the effect of "${probe}" in the response to "${after}", and not yet in "${before}".`,

  validateProof({ created, before, refused, probe, after }, plan) {
    const { getStep, getRequestText, roles, steps } = plan;
    const owner = getStep(created).role;
    const writerRole = roles.find(({ name }) => name === getStep(probe).role);
    assertProof(
      owner && writerRole && writerRole.name !== owner,
      `Steps "${created}" (role ${owner}) and "${probe}" (role ${getStep(probe).role}) must use two different roles`,
    );
    assertProof(
      !writerRole.privileged,
      `Step "${probe}" uses the privileged role ${writerRole.name}, which is authorized to change other users’ data`,
    );
    assertStepOrder(plan, [created, before, probe, after]);
    assertProof(
      getStep(created).method === 'POST' && isWriteRequest(getStep(probe)),
      `Step "${created}" (${getStep(created).method}) must be a POST, and step "${probe}" (${getStep(probe).method}) a write`,
    );
    assertProof(
      getStep(before).role === owner && getStep(after).role === owner,
      `Steps "${before}" (role ${getStep(before).role}) and "${after}" (role ${getStep(after).role}) must use the owner’s role, ${owner}`,
    );
    assertProof(
      getRequestText(before) === getRequestText(after) && !isWriteRequest(getStep(after)),
      `Steps "${before}" and "${after}" must send the same read-only request`,
    );
    assertProof(
      !refused || (getStep(refused).role === writerRole.name && getRequestText(refused) === getRequestText(before)),
      `Step "${refused}" must send the request of step "${before}" as the role ${writerRole.name}`,
    );
    const idMatch = PLACEHOLDER_PATTERN.exec(getRequestText(after));
    assertProof(
      idMatch && getStep(created).captures?.some(({ name }) => name === idMatch[1]),
      `Step "${after}" must use the id that step "${created}" captures`,
    );
    assertProof(getRequestText(probe).includes(idMatch[0]), `Step "${probe}" must use the captured id, ${idMatch[0]}`);
    const stepsBetween = steps.slice(steps.indexOf(getStep(created)) + 1, steps.indexOf(getStep(after)));
    assertProof(
      stepsBetween.filter(isWriteRequest).length === 1,
      `No other step than "${probe}" may write between steps "${created}" and "${after}"`,
    );
    assertProof(
      !getRequestText(created).includes(writerRole.username ?? writerRole.name),
      `Step "${created}" names the role ${writerRole.name}, so the object may be shared with it`,
    );
    const nonceSteps = steps.filter(({ name }) => getRequestText(name).includes(formatPlaceholder(NONCE)));
    assertProof(
      nonceSteps.every(({ name }) => name === probe),
      `Step "${nonceSteps.find(({ name }) => name !== probe)?.name}" sends the nonce, which only step "${probe}" may send`,
    );
  },

  evaluateResponses({ created, before, refused, probe, after }, execution) {
    const { getResult, getStep, nonce } = execution;
    const [responseBefore, responseAfter] = [getResult(before).response, getResult(after).response];
    assertProof(
      getResult(created).response.status < 400 && isAccessGranted(responseBefore, execution),
      `The owner’s steps "${created}" (status ${getResult(created).response.status}) and "${before}" (status ${responseBefore.status}) must both succeed`,
    );
    assertProof(
      getResult(probe).response.status < 400,
      `Step "${probe}" was denied with status ${getResult(probe).response.status}`,
    );
    const isDelete = getStep(probe).method === 'DELETE';
    if (isDelete)
      assertProof(
        [404, 410].includes(responseAfter.status),
        `Step "${after}" got status ${responseAfter.status} instead of 404 or 410, so the object was not deleted`,
      );
    else
      assertProof(
        !responseBefore.text.includes(nonce) && responseAfter.text.includes(nonce),
        `The nonce must be in the response to step "${after}" and not in the response to step "${before}"`,
      );
    assertProof(
      !refused || !isAccessGranted(getResult(refused).response, execution),
      `Step "${refused}" was not refused`,
    );
    // A wiki page or a team's board is meant to be changed by all.
    const isPrivate =
      refused !== undefined ||
      findPrivateField(responseBefore) !== undefined ||
      isPersonalPath(getPathWords(getStep(probe)));
    return {
      evidence: `${getStep(probe).role} ${isDelete ? 'deleted' : 'changed'} an object that ${getStep(created).role} had just created.${isPrivate ? '' : ' Review whether all users are meant to do that.'}`,
      highlights: { [before]: null, [probe]: null, [after]: null },
      needsReview: !isPrivate,
    };
  },
});
