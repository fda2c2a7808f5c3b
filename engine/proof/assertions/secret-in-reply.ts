import { z } from 'zod';
import { STORED_PASSWORD_KEY, STORED_SECRET_KEY } from '../../../policy/secret-names.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { listJsonRecords } from '../../analysis/ownership.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import type { HttpResponse, TargetRole } from '../../client/client.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

const IDENTITY_KEY_PATTERN = /^(?:user_?name|login|user|e?_?mail(?:_?address)?)$/i;
const PASSWORD_HASH_PATTERN =
  /^\$(?:2[abxy]?|argon2\w*|scrypt|pbkdf2[\w-]*|[156P])\$|^(?:pbkdf2|scrypt|argon2|bcrypt)\w*[$:]|^[\da-f]{32,128}$/i;
/** JSON paths that contain API descriptions or UI strings, not user data. */
const METADATA_PATH_PATTERN =
  /example|schema|properties|definitions|default|i18n|locale|translation|label|placeholder|error|valid/i;
const isRedacted = (value: string) =>
  /\*{2}|•|xxx|\.\.\.|redacted|hidden|filtered|masked|^(?:null|none|string)$/i.test(value);

interface ExposedSecret {
  path: string;
  value: string;
  identity: string;
  isPassword: boolean;
}

/** Returns the secrets in a JSON response that are in the same object as a username or email address. */
function findUserSecrets(response: HttpResponse): ExposedSecret[] {
  if (!/pass|pw|key|token|secret|ssn|card/i.test(response.text)) return [];
  return listJsonRecords(response).flatMap(({ path, record }) => {
    const stringEntries = Object.entries(record).filter(
      (entry): entry is [string, string] => typeof entry[1] === 'string',
    );
    const identity = stringEntries.find(([key, value]) => IDENTITY_KEY_PATTERN.test(key) && /^\S+$/.test(value))?.[1];
    if (!identity || METADATA_PATH_PATTERN.test(path)) return [];
    return stringEntries
      .filter(
        ([key, value]) => (STORED_PASSWORD_KEY.test(key) || STORED_SECRET_KEY.test(key)) && /^\S{3,}$/.test(value),
      )
      .filter(([, value]) => !isRedacted(value))
      .map(([key, value]) => ({
        path: path ? `${path}.${key}` : key,
        value,
        identity,
        isPassword: STORED_PASSWORD_KEY.test(key),
      }));
  });
}

/** Returns the most severe secret in `response` that `roleName` should not receive, and whether that is conclusive. */
export function findExcessiveData(response: HttpResponse, roleName: string | null, roles: TargetRole[]) {
  const secrets = findUserSecrets(response);
  const findOwnerRole = ({ identity }: ExposedSecret) =>
    roles.find(({ name, username }) => (username ?? name).toLowerCase() === identity.toLowerCase())?.name;
  // A single pair may be a form's labels or the caller's own key. Several users with distinct values cannot be.
  const hasMultipleUsers =
    new Set(secrets.map(({ identity }) => identity)).size > 1 && new Set(secrets.map(({ value }) => value)).size > 1;
  const belongsToOtherRole = (secret: ExposedSecret) =>
    findOwnerRole(secret) !== undefined && findOwnerRole(secret) !== roleName;
  const conclusiveSecret = secrets.find(
    (secret) =>
      belongsToOtherRole(secret) ||
      (secret.isPassword && (PASSWORD_HASH_PATTERN.test(secret.value) || findOwnerRole(secret))),
  );
  const mostSevere =
    conclusiveSecret ?? (hasMultipleUsers ? secrets.find((secret) => findOwnerRole(secret) !== roleName) : undefined);
  return (
    mostSevere && {
      ...mostSevere,
      count: secrets.length,
      isConclusive: conclusiveSecret !== undefined || roleName === null,
    }
  );
}

/** A response contains passwords, password hashes, or other users' keys. */
export const secretInReplyAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('secret-in-reply'),
    probe: z
      .string()
      .describe('A read, with no role or one that is not privileged, whose JSON response contains the secrets'),
    absent: z.string().describe('A GET as the same role for a nonexistent sibling URL'),
  }),
  getFlawClass: () => 'excess-data',
  getControlStepNames: ({ absent }) => [absent],
  describeExpectedResult: ({ probe }) => `a password, hash or key beside a user’s name in the response to "${probe}".`,

  validateProof({ probe, absent }, { getStep, steps, roles }) {
    assertProof(
      probe !== absent && getStep(probe).role === getStep(absent).role,
      `Control "${absent}" must be a separate step with the role of step "${probe}", ${getStep(probe).role}`,
    );
    assertProof(
      !roles.some(({ name, privileged }) => privileged && name === getStep(probe).role),
      `Step "${probe}" must not use the privileged role ${getStep(probe).role}`,
    );
    assertProof(
      !steps.some(isWriteRequest),
      `Step "${steps.find(isWriteRequest)?.name}" is a write, which could store the data that step "${probe}" reads`,
    );
  },

  evaluateResponses({ probe, absent }, execution) {
    const { getResult, getStep, getRequestText, roles } = execution;
    const { role } = getStep(probe);
    assertProof(
      isAccessGranted(getResult(probe).response, execution),
      `Step "${probe}" was denied (status ${getResult(probe).response.status})`,
    );
    const excess = findExcessiveData(getResult(probe).response, role, roles);
    assertProof(excess, `The response to step "${probe}" contains no password, password hash or other user’s key`);
    assertProof(
      !getRequestText(probe).includes(excess.value),
      `The field "${excess.path}" in the response to step "${probe}" only reflects the request`,
    );
    assertProof(
      !findExcessiveData(getResult(absent).response, role, roles),
      `The nonexistent URL of step "${absent}" also returns secrets`,
    );
    return {
      evidence: `The response to ${role ?? 'an anonymous user'} contained ${excess.count} secret ${excess.count === 1 ? 'value' : 'values'} of user records, such as "${excess.path}".${excess.isConclusive ? '' : ' Review whether they belong to the caller.'}`,
      // A highlight that does not occur in the response is displayed alone, without the surrounding data.
      highlights: { [probe]: `${excess.path} is [masked]`, [absent]: null },
      needsReview: !excess.isConclusive,
    };
  },
});
