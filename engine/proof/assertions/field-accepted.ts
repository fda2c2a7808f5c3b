import { z } from 'zod';
import { formatPlaceholder, NONCE, PASSWORD } from '../../../contracts/proof.ts';
import { GENERATED_PASSWORD_PREFIX } from '../../../http/sample-values.ts';
import { looksLikeSignUp } from '../../../policy/unsafe-actions.ts';
import { findEndpointForStep, getPathWords } from '../../analysis/access-control.ts';
import { listJsonRecords } from '../../analysis/ownership.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, assertSameEndpoint, assertStepOrder, defineAssertion } from '../assertion.ts';

const PRIVILEGE_FIELD_PATTERN = /^(?:is_?)?(?:admin|administrator|staff|super_?user|moderator)$/i;
const STATUS_FIELD_PATTERN = /^(?:is_?|e?mail_?)?(?:verified|confirmed|approved|paid|premium|vip|trusted)$/i;
const BALANCE_FIELD_PATTERN = /^(?:balance|credits?|points)$/i;

/** If `field` is one that only the server should set, returns a more privileged value than `value`. */
export function getEscalatedValue(field: string, value: unknown): boolean | number | string | undefined {
  if (PRIVILEGE_FIELD_PATTERN.test(field) || STATUS_FIELD_PATTERN.test(field))
    return value === false ? true : value === 0 ? 1 : undefined;
  if (BALANCE_FIELD_PATTERN.test(field)) return typeof value === 'number' ? value + 1 : undefined;
  if (!/^(?:user_?)?role$/i.test(field) || typeof value !== 'string' || /admin|owner/i.test(value)) return undefined;
  return value === value.toUpperCase() ? 'ADMIN' : 'admin';
}

/** Returns the JSON object in `response` that has a value starting with `marker`. */
export const findRecordWithMarker = (response: HttpResponse, marker: string) =>
  listJsonRecords(response).find(({ record }) =>
    Object.values(record).some((value) => String(value).startsWith(marker)),
  )?.record;

/** Returns the name that the probe or the control gives the resource that it creates. */
export const getResourceMarker = (side: 'probe' | 'control', nonce = formatPlaceholder(NONCE)) =>
  `zq${side[0]}${nonce}`;

/** Mass assignment: a new resource stores a field that only the server should set. */
export const fieldAcceptedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('field-accepted'),
    field: z.string().regex(/^\w+$/).describe('Such as admin, role, verified or balance'),
    control: z
      .string()
      .describe(`A POST that creates an object named ${getResourceMarker('control')}, without the field`),
    controlRead: z.string().describe('A later step whose JSON response shows that object'),
    probe: z
      .string()
      .describe(
        `The same for ${getResourceMarker('probe')}, with the field escalated: true, "admin", or one more. Any password must be ${formatPlaceholder(PASSWORD)}`,
      ),
    read: z.string().describe('A later step whose JSON response shows that object'),
  }),
  getFlawClass: () => 'mass-assignment',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ field, read, controlRead }) =>
    `a higher "${field}" in the response to "${read}" than in "${controlRead}".`,

  validateProof({ field, control, controlRead, probe, read }, plan) {
    const { getStep, getRequestText, roles, steps, surface } = plan;
    assertSameEndpoint(plan, probe, control);
    assertProof(
      getStep(probe).method === 'POST',
      `Step "${probe}" must be a POST that creates an object, but is a ${getStep(probe).method}`,
    );
    assertProof(
      !roles.some(({ name, privileged }) => privileged && name === getStep(probe).role),
      `Step "${probe}" must not use the privileged role ${getStep(probe).role}`,
    );
    // The create step may also be the read step, so duplicates are removed.
    assertStepOrder(plan, [...new Set([control, controlRead, probe, read])]);
    assertProof(
      getRequestText(probe).includes(getResourceMarker('probe')),
      `Step "${probe}" must name its object ${getResourceMarker('probe')}`,
    );
    assertProof(
      getRequestText(control).includes(getResourceMarker('control')),
      `Control "${control}" must name its object ${getResourceMarker('control')}`,
    );
    const sendsField = (name: string) => new RegExp(`\\b${field}(?:"|\\]?=)`).test(getRequestText(name));
    assertProof(
      sendsField(probe) && steps.every(({ name }) => name === probe || !sendsField(name)),
      `Step "${probe}", and no other step, must send the field "${field}"`,
    );
    const passwords = getRequestText(probe).match(/(?:pass|pwd)\w*(?:"\s*:\s*"|\]?=|"\s+)[^"&\s]*/gi) ?? [];
    assertProof(
      passwords.every((password) => password.endsWith(formatPlaceholder(PASSWORD))),
      `Step "${probe}" must use ${formatPlaceholder(PASSWORD)} as every password, or someone could sign in to the account`,
    );
    const emailDomains = getRequestText(probe).match(/@[\w.-]+/g) ?? [];
    assertProof(
      emailDomains.every((domain) => domain === '@example.com'),
      `Step "${probe}" must use only email addresses at example.com, or someone could recover the account; it uses ${emailDomains.join(', ')}`,
    );
    const isDeclaredInput = findEndpointForStep(getStep(probe), surface)?.recipe.inputs.some(({ name }) =>
      name.endsWith(field),
    );
    assertProof(
      !isDeclaredInput || looksLikeSignUp(getPathWords(getStep(probe))),
      `The endpoint of step "${probe}" declares "${field}" as a regular input`,
    );
  },

  evaluateResponses({ field, controlRead, probe, read }, { getResult, getStep, steps, nonce }) {
    const defaultValue = findRecordWithMarker(getResult(controlRead).response, getResourceMarker('control', nonce))?.[
      field
    ];
    const expectedValue = getEscalatedValue(field, defaultValue);
    assertProof(
      expectedValue !== undefined,
      `The object in the response to step "${controlRead}" has no field "${field}" that can be escalated`,
    );
    const storedValue = findRecordWithMarker(getResult(read).response, getResourceMarker('probe', nonce))?.[field];
    assertProof(
      String(storedValue) === String(expectedValue),
      `The response to step "${read}" has "${field}" = ${storedValue}, not ${expectedValue}`,
    );
    const isAccount =
      getStep(probe).body?.includes(GENERATED_PASSWORD_PREFIX) || looksLikeSignUp(getPathWords(getStep(probe)));
    // A response may only reflect the request, and users may be allowed to set a field of their own resource.
    const isConclusive = read !== probe && (isAccount || PRIVILEGE_FIELD_PATTERN.test(field));
    const deleteSteps = steps.filter(
      ({ method, name }) => method === 'DELETE' && getResult(name).response.status < 300,
    );
    const resourceNames = `${getResourceMarker('control', nonce)} and ${getResourceMarker('probe', nonce)}`;
    const cleanupNote =
      deleteSteps.length === 2
        ? 'Both were deleted again.'
        : `Please delete ${resourceNames}${isAccount ? '; their password was random and was not stored' : ''}.`;
    return {
      evidence: `A new ${isAccount ? 'account' : 'object'} had "${field}": ${defaultValue}. One that was sent with "${field}": ${expectedValue} stored that value. ${cleanupNote}${isConclusive ? '' : ' Review whether it is stored, and whether users may set it.'}`,
      highlights: { [controlRead]: `"${field}" is ${defaultValue}`, [read]: `"${field}" is ${storedValue}` },
      needsReview: !isConclusive,
    };
  },
});
