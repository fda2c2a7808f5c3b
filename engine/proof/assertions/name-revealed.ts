import { z } from 'zod';
import { formatPlaceholder, PASSWORD } from '../../../contracts/proof.ts';
import { diffResponses, listDifferingWords } from '../../analysis/response-diff.ts';
import { isBlockPage, isOutage } from '../../analysis/waf.ts';
import { assertProof, assertStepOrder, defineAssertion, type ProofPlan } from '../assertion.ts';

const MARKER_PATTERN = /zq[a-z\d]{6,}/;
const SIGN_IN_WORD_PATTERN = /^(?:status \d+|account|user(?:name)?|e?mail|password|exists?|found|unknown|registered)$/;

/** Returns a username of the same format as `username` that no account has. */
export const buildUnknownUsername = (username: string, marker: string) => username.replace(/^[^@]*/, marker);

/**
 * Returns the configured username that turns the request of step `unknown` into that of step `known` when it replaces
 * the marker.
 */
const findTestedUsername = ({ roles, getRequestText }: ProofPlan, known: string, unknown: string) =>
  roles.find(({ username }) => {
    const marker = MARKER_PATTERN.exec(getRequestText(unknown))?.[0];
    return (
      username &&
      marker &&
      getRequestText(unknown).replaceAll(buildUnknownUsername(username, marker), () => username) ===
        getRequestText(known)
    );
  })?.username;

/** The response to a failed sign-in reveals whether the account exists. */
export const nameRevealedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('name-revealed'),
    known: z.string().describe(`A sign-in with no role, a configured username and ${formatPlaceholder(PASSWORD)}`),
    unknown: z
      .tuple([z.string(), z.string(), z.string()])
      .describe(
        'The same twice before it and once after, each with "zq" and six other letters as the name, or before its @',
      ),
  }),
  getFlawClass: () => 'account-enumeration',
  getControlStepNames: ({ unknown }) => unknown,
  describeExpectedResult: ({ known, unknown }) =>
    `one response for "${known}" and another for each step like "${unknown[0]}".`,

  validateProof({ known, unknown }, plan) {
    const { steps, getStep, getRequestText } = plan;
    // In this order, neither round-robin servers nor a page that changes once can single out the existing username.
    assertStepOrder(plan, [unknown[0], unknown[1], known, unknown[2]]);
    assertProof(
      steps.every(({ role }) => role === null),
      `Step "${steps.find(({ role }) => role !== null)?.name}" has a role, but every step must be anonymous`,
    );
    assertProof(
      getRequestText(known).includes(formatPlaceholder(PASSWORD)),
      `Step "${known}" must send the random password ${formatPlaceholder(PASSWORD)}, and not a guess`,
    );
    assertProof(
      unknown.every((name) => findTestedUsername(plan, known, name)),
      `Step "${unknown.find((name) => !findTestedUsername(plan, known, name))}" must differ from step "${known}" only in the username`,
    );
    assertProof(
      new Set(unknown.map(getRequestText)).size === 3,
      `Steps ${unknown.join(', ')} must each send a different unknown username`,
    );
    const loginAttempts = steps.filter(
      ({ name, method }) => method !== 'GET' || getRequestText(name).includes(formatPlaceholder(PASSWORD)),
    );
    assertProof(
      loginAttempts.length === 4 && getStep(known).method === 'POST',
      `Step "${known}" must be a POST and one of exactly 4 sign-in attempts, so that the account gets one wrong password; found ${loginAttempts.length}`,
    );
  },

  evaluateResponses({ known, unknown }, { getResult }) {
    const [knownResult, unknownResults] = [getResult(known), unknown.map(getResult)];
    assertProof(
      ![knownResult, ...unknownResults].some(({ response }) => isBlockPage(response) || isOutage(response)),
      `A WAF, rate limiter or proxy answered one of the steps ${[known, ...unknown].join(', ')} (statuses ${[knownResult, ...unknownResults].map(({ response }) => response.status).join(', ')})`,
    );
    const { leftOnly, rightOnly } = diffResponses([knownResult], unknownResults);
    const isStable =
      Object.values(diffResponses(unknownResults.slice(0, 1), unknownResults.slice(1))).flat().length === 0;
    // More samples could lock the account, so on a page with random words the difference must be about the sign-in.
    const hasRandomWords = unknownResults.some((result) =>
      listDifferingWords(getResult(unknown[0]), result).some((word) => /^\p{L}+$/u.test(word)),
    );
    // The existing username has only one response, so its unique words count only if the page has no dynamic content.
    const distinguishingWords = [...rightOnly, ...(isStable ? leftOnly : [])].filter((word) =>
      (hasRandomWords ? SIGN_IN_WORD_PATTERN : /^(?:\p{L}+|status \d+)$/u).test(word),
    );
    assertProof(
      distinguishingWords.length > 0 && new Set(unknownResults.map(({ response }) => response.status)).size === 1,
      `The response to step "${known}" does not differ consistently from the responses to steps ${unknown.join(', ')}`,
    );
    const findHighlight = (text: string, words: string[]) => {
      const word = words.filter((candidate) => /^\p{L}+$/u.test(candidate)).toSorted((a, b) => b.length - a.length)[0];
      return (word && new RegExp(word, 'iu').exec(text)?.[0]) || null;
    };
    return {
      evidence: `A wrong password for an existing account got one response, and three nonexistent usernames all got another (they differ in: ${distinguishingWords.slice(0, 6).join(', ')}).`,
      highlights: {
        [known]: findHighlight(knownResult.response.text, leftOnly),
        [unknown[0]]: findHighlight(getResult(unknown[0]).response.text, rightOnly),
      },
    };
  },
});
