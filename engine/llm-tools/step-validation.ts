import { formatPlaceholder, type ProofStep } from '../../contracts/proof.ts';
import { listNestedValues } from '../../http/nested-values.ts';
import { FRAMEWORK_SESSION_COOKIE_NAME, POSSIBLE_PASSWORD_NAME } from '../../policy/secret-names.ts';
import { looksLikeSignIn } from '../../policy/unsafe-actions.ts';
import { stringifyValue } from '../analysis/request-builder.ts';
import { decodeRequestText, isWriteRequest, stripMethodAndOrigin } from '../analysis/request-text.ts';
import type { TargetClient } from '../client/client.ts';
import { isSessionTokenField } from '../crawler/observed-request.ts';
import { assertProof } from '../proof/assertion.ts';
import { validateSteps } from '../proof/verify.ts';
import { parseStepTemplate } from './step-inputs.ts';

const EMBEDDED_URL = /(?:\b[a-z][a-z\d+.-]{1,12}:|[="'\s])[/\\]{2}(?:[^\s/"'<>@]*@)?([\w.-]+|\[[\da-f:.]+\])(:\d+)?/gi;
/** XML namespaces and SOAP actions are identifiers, which no parser fetches. */
const XML_IDENTIFIER =
  /\s(?:xmlns(?::[\w.-]{1,60})?|[\w.-]{1,60}:encodingStyle)\s?=\s?(["'])[^\s"'<>]*\1|^soapaction: \S*$/gim;
const RESERVED_HOST = /\.(?:invalid|example|test)$/i;
const ACTIVE_SCRIPT =
  /\b(?:alert|confirm|prompt|fetch|import|eval)\s*[(`]|\bdocument\s*[.[]|\blocation\s*[=.]|XMLHttpRequest|<(?:script|iframe)[^>]+src/i;
const DATA_EXTRACTION =
  /\bunion\b[\s\S]{0,30}\bselect\b|\binformation_schema\b|\bsqlite_master\b|\binto\s+(?:out|dump)file\b|etc\/shadow/i;
const RESOURCE_EXHAUSTION = /\bbenchmark\s*\(|sleep[\s(]+(?:[6-9]|\d{2,})/i;
const FORBIDDEN_PAYLOADS: [RegExp, string][] = [
  [ACTIVE_SCRIPT, "could act in a real user's browser"],
  [DATA_EXTRACTION, 'would extract data; showing that the vulnerability exists is enough'],
  [RESOURCE_EXHAUSTION, 'could exhaust the server’s resources; a delay may last 5 s'],
];

/** Returns `step` with the values that the model encoded inside its inputs as further headers, so that rules see them. */
function appendNestedValues(step: ProofStep): ProofStep {
  const nestedValues = parseStepTemplate(step).inputs.flatMap(({ value }) => [...listNestedValues(value)]);
  const nestedHeaders = nestedValues.map(({ name, value }): [string, string] => [
    `nested ${name}`,
    stringifyValue(value),
  ]);
  return { ...step, headers: [...step.headers, ...nestedHeaders] };
}

/** A cookie may be part of the session, so a page's injected instructions must not get it stored or reflected. */
function validateCookieCaptures(steps: ProofStep[]) {
  for (const { name, from, key } of steps.flatMap(({ captures = [] }) => captures)) {
    assertProof(
      from !== 'header' || key.toLowerCase() !== 'set-cookie',
      `Capture "${name}" reads Set-Cookie; capture one cookie with from: "cookie"`,
    );
    if (from !== 'cookie') continue;
    assertProof(!FRAMEWORK_SESSION_COOKIE_NAME.test(key), `Capture "${name}" reads the session cookie ${key}`);
    const placeholder = formatPlaceholder(name);
    for (const step of steps) {
      const tokenInputs = parseStepTemplate(step).inputs.filter(
        (input) =>
          input.value === placeholder &&
          (input.name === key ||
            isSessionTokenField({ name: input.name, value: '' }) ||
            (input.position === 'header' && /^x-(?!forwarded)/.test(input.name))),
      );
      assertProof(
        JSON.stringify(step).split(placeholder).length - 1 === tokenInputs.length,
        `Step "${step.name}" may send the cookie ${key} only as the whole value of an X- header, a CSRF field or a field named ${key}`,
      );
    }
  }
}

/**
 * Enforces on a model's steps the safety rules that built-in checks satisfy by construction. The gateway restricts
 * where a request may go; this function inspects its payload. Throws if a step violates a rule.
 */
export function validateModelSteps(steps: ProofStep[], client: TargetClient): void {
  validateSteps(steps, client);
  validateCookieCaptures(steps);
  for (const step of steps.map(appendNestedValues)) {
    validateSteps([step], client);
    const payloadText = stripMethodAndOrigin(decodeRequestText(step));
    const assertSafe = (isSafe: boolean, violation: string) => assertProof(isSafe, `Step "${step.name}" ${violation}`);
    for (const [, host = '', port = ''] of payloadText.replace(XML_IDENTIFIER, ' ').matchAll(EMBEDDED_URL)) {
      const isVerifiedHost = ['http', 'https'].some(
        (scheme) => client.getScope(`${scheme}://${host}${port}`) === 'verified',
      );
      assertSafe(
        isVerifiedHost || RESERVED_HOST.test(host),
        `names the host ${host}; use the application's own or one under .invalid`,
      );
    }
    for (const [pattern, risk] of FORBIDDEN_PAYLOADS)
      assertSafe(!pattern.test(payloadText), `sends ${JSON.stringify(pattern.exec(payloadText)?.[0])}, which ${risk}`);
    const isSignIn =
      isWriteRequest(step) && looksLikeSignIn(new URL(step.url).pathname) && POSSIBLE_PASSWORD_NAME.test(payloadText);
    assertSafe(!isSignIn, 'tries a password; send requests as a role instead');
  }
}
