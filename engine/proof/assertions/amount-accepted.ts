import { z } from 'zod';
import { getPathWords, isAccessGranted } from '../../analysis/access-control.ts';
import { extractAmounts } from '../../analysis/money.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { assertIdenticalExcept, assertProof, assertStepOrder, defineAssertion, type ProofPlan } from '../assertion.ts';

export const QUANTITY_NAME_PATTERN = /^(?:qty|quantity|count|units|seats|nights|amount|sum)$/i;
export const PRICE_NAME_PATTERN = /^(?:unit_?)?price$|^total(?:_?price)?$|^cost$/i;
export const PURCHASE_PATH_PATTERN =
  /\b(?:orders?|carts?|baskets?|check ?out|purchases?|buy|bookings?|reservations?)\b/;
export const PAYMENT_PATH_PATTERN = /\b(?:transfers?|withdraw\w*|pay\w*|deposits?|donat\w+|top ?ups?|tips?)\b/;

const buildFieldValuePattern = (fieldName: string) => new RegExp(`(?<=\\b${fieldName}(?:"\\s*:\\s*"?|\\]?=))-?[\\d.]+`);
const getSentNumber = ({ getRequestText }: ProofPlan, stepName: string, fieldName: string) =>
  Number(buildFieldValuePattern(fieldName).exec(getRequestText(stepName))?.[0]);

/** A purchase or payment is calculated from a negative amount, or from a price that the client chose. */
export const amountAcceptedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('amount-accepted'),
    field: z.string().regex(/^\w+$/).describe('A quantity, amount or price'),
    control: z.string().describe('The baseline request, to a purchase or payment URL'),
    probe: z.string().describe('The same afterwards, with the quantity or amount negative, or the price lower'),
  }),
  getFlawClass: () => 'amount-tampering',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe, control }) =>
    `an amount in the response to "${probe}" that is calculated from the tampered value, unlike in "${control}".`,

  validateProof({ field, control, probe }, plan) {
    const { getStep, roles } = plan;
    assertStepOrder(plan, [control, probe]);
    assertIdenticalExcept(plan, [control, probe], buildFieldValuePattern(field));
    assertProof(
      !roles.some(({ name, privileged }) => privileged && name === getStep(probe).role),
      `Step "${probe}" must not use the privileged role ${getStep(probe).role}`,
    );
    const pathWords = getPathWords(getStep(probe));
    assertProof(
      isWriteRequest(getStep(probe)) && (PURCHASE_PATH_PATTERN.test(pathWords) || PAYMENT_PATH_PATTERN.test(pathWords)),
      `Step "${probe}" (${getStep(probe).method} ${getStep(probe).url}) is not a purchase or payment request`,
    );
    const [baselineAmount, tamperedAmount] = [getSentNumber(plan, control, field), getSentNumber(plan, probe, field)];
    const isTampered = PRICE_NAME_PATTERN.test(field)
      ? PURCHASE_PATH_PATTERN.test(pathWords) && tamperedAmount < baselineAmount
      : QUANTITY_NAME_PATTERN.test(field) && tamperedAmount < 0;
    assertProof(
      baselineAmount > 0 && isTampered,
      `Step "${probe}" must send a negative amount or a lower price in "${field}" (it sends ${tamperedAmount}), and control "${control}" a positive one (it sends ${baselineAmount})`,
    );
    assertProof(
      Math.abs(tamperedAmount) <= baselineAmount,
      `The magnitude of "${field}" in step "${probe}" (${tamperedAmount}) must not exceed its value in control "${control}" (${baselineAmount})`,
    );
  },

  evaluateResponses({ field, control, probe }, execution) {
    const { getResult, getStep } = execution;
    assertProof(
      isAccessGranted(getResult(control).response, execution) && isAccessGranted(getResult(probe).response, execution),
      `Steps "${control}" (status ${getResult(control).response.status}) and "${probe}" (status ${getResult(probe).response.status}) must both be accepted`,
    );
    const [controlAmounts, probeAmounts] = [
      extractAmounts(getResult(control).response),
      extractAmounts(getResult(probe).response),
    ];
    const tamperedAmount = getSentNumber(execution, probe, field);
    const isReflectedField = (path: string) => path.split('.').at(-1)?.toLowerCase() === field.toLowerCase();
    const isCharge = (path: string) => !/balance|credit|wallet|points|discount/i.test(path);
    const reflectsTampering = ([path, amount]: [string, number]) => {
      const baselineAmount = controlAmounts.get(path);
      if (baselineAmount === undefined) return false;
      // Paying a negative amount increases the payer's balance.
      if (!isCharge(path))
        return (
          tamperedAmount < 0 && amount > baselineAmount && /transfer|withdraw|pay/.test(getPathWords(getStep(probe)))
        );
      return tamperedAmount < 0 ? baselineAmount > 0 && amount < 0 : amount < baselineAmount;
    };
    const changedAmount = [...probeAmounts]
      .filter(reflectsTampering)
      .toSorted(([a], [b]) => Number(isReflectedField(a)) - Number(isReflectedField(b)))[0];
    assertProof(
      changedAmount,
      `No amount in the response to step "${probe}" was calculated from "${field}" = ${tamperedAmount}`,
    );
    const [path, amount] = changedAmount;
    // A seller or clerk may be authorized to set a price.
    const isConclusive =
      !isReflectedField(path) &&
      (tamperedAmount < 0 || /cart|basket|check ?out|buy/.test(getPathWords(getStep(probe))));
    return {
      evidence: `With "${field}" set to ${tamperedAmount}, "${path}" became ${amount}; the baseline request gave ${controlAmounts.get(path)}.${isConclusive ? '' : ' Review whether this role may do that, and whether the amount is charged.'}`,
      highlights: { [control]: `${path} is ${controlAmounts.get(path)}`, [probe]: `${path} is ${amount}` },
      needsReview: !isConclusive,
    };
  },
});
