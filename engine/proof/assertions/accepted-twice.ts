import { z } from 'zod';
import { normalizeWords } from '../../../policy/unsafe-actions.ts';
import { getPathWords, isAccessGranted } from '../../analysis/access-control.ts';
import { extractAmounts } from '../../analysis/money.ts';
import { assertProof, assertStepOrder, defineAssertion } from '../assertion.ts';

export const ONE_TIME_ACTION_PATTERN =
  /\b(?:redeem\w*|redemptions?|claim|coupons?|vouchers?|promo\w*|gift ?cards?|bonus|referrals?)\b/;

/** Repeating the same request redeems a one-time code or reward again. */
export const acceptedTwiceAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('accepted-twice'),
    first: z.string().describe('A POST that redeems or claims something, and whose response shows a balance or total'),
    probe: z.string().describe('The identical request, repeated'),
    control: z.string().describe('A later request that must be rejected: with an invalid code, or with no role'),
  }),
  getFlawClass: () => 'repeated-action',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ first, probe }) =>
    `an amount that changes further in the user’s favour from "${first}" to "${probe}".`,

  validateProof({ first, probe, control }, plan) {
    const { getStep, getRequestText, steps, roles } = plan;
    assertStepOrder(plan, [first, probe, control]);
    assertProof(
      getRequestText(first) === getRequestText(probe) && getStep(first).role === getStep(probe).role,
      `Steps "${first}" and "${probe}" must send the same request as the same role`,
    );
    assertProof(
      !roles.some(({ name, privileged }) => privileged && name === getStep(probe).role),
      `Step "${probe}" must not use the privileged role ${getStep(probe).role}`,
    );
    assertProof(
      steps.filter(({ method }) => method !== 'GET').length === 3,
      `Steps "${first}", "${probe}" and "${control}" must be the only steps whose method is not GET`,
    );
    assertProof(
      getStep(probe).method === 'POST' && getPathWords(getStep(control)) === getPathWords(getStep(probe)),
      `Step "${probe}" (${getStep(probe).method} ${getStep(probe).url}) must be a POST to the same path as control "${control}"`,
    );
    const parameterNames = getStep(probe).body?.match(/\w+(?="\s*:|=)/g) ?? [];
    assertProof(
      ONE_TIME_ACTION_PATTERN.test(`${getPathWords(getStep(probe))} ${normalizeWords(parameterNames.join(' '))}`),
      `Neither the path nor a parameter name of step "${probe}" (${getStep(probe).url}) indicates a one-time action`,
    );
  },

  evaluateResponses({ first, probe, control }, execution) {
    const { getResult } = execution;
    assertProof(
      isAccessGranted(getResult(first).response, execution) && isAccessGranted(getResult(probe).response, execution),
      `Steps "${first}" (status ${getResult(first).response.status}) and "${probe}" (status ${getResult(probe).response.status}) must both be accepted`,
    );
    const [firstAmounts, secondAmounts, controlAmounts] = [first, probe, control].map((name) =>
      extractAmounts(getResult(name).response),
    );
    const favorsUser = (path: string, previous = Number.NaN, current = Number.NaN) =>
      /balance|credit|points|wallet|discount/i.test(path) ? current > previous : current < previous;
    const [path, amount] =
      [...(secondAmounts ?? [])].find(([amountPath, current]) =>
        favorsUser(amountPath, firstAmounts?.get(amountPath), current),
      ) ?? [];
    assertProof(path, `No amount changed in the user’s favour between steps "${first}" and "${probe}"`);
    assertProof(
      !favorsUser(path, amount, controlAmounts?.get(path)),
      `Amount "${path}" also changed in the user’s favour in control "${control}", from ${amount} to ${controlAmounts?.get(path)}`,
    );
    return {
      evidence: `The same request was accepted twice, and "${path}" went from ${firstAmounts?.get(path)} to ${amount}. An unauthorized control request did not improve it.`,
      highlights: {
        [first]: `${path} is ${firstAmounts?.get(path)}`,
        [probe]: `${path} is ${amount}`,
        [control]: null,
      },
    };
  },
});
