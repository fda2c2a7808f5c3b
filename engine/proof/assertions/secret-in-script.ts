import { z } from 'zod';
import { parseHtmlPage } from '../../../http/html-parser.ts';
import { isSuccessResponse } from '../../analysis/response-diff.ts';
import { findSecretMatches, type SecretMatch } from '../../analysis/secret-patterns.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

/** A key or token in a browser's script is often meant to be public, and a secret or password is not. */
const PRIVATE_NAME_PATTERN = /secret|passw|private/i;
/** A presigned URL has the id of an AWS key, and not its secret. */
const PRESIGNED_URL_PATTERN = /(?:Credential|AccessKeyId)(?:=|%3D)$/i;

/** Returns the credentials in a script, or in a page's inline scripts. */
export function findScriptSecrets(response: HttpResponse): SecretMatch[] {
  if (!isSuccessResponse(response)) return [];
  const isPage = /^\s*</.test(response.text);
  const code = isPage ? parseHtmlPage(response.text, response.url).code.join('\n') : response.text;
  return (
    findSecretMatches('script.js', code)
      .filter(
        ({ isHighConfidence, index }) =>
          isHighConfidence && !PRESIGNED_URL_PATTERN.test(code.slice(Math.max(0, index - 20), index)),
      )
      // A page assigns its visitor's own one-time secrets, such as that of a CSRF token or a payment.
      .filter(({ kind, label }) => kind !== 'assignment' || (!isPage && PRIVATE_NAME_PATTERN.test(label)))
      .toArray()
  );
}

/** A script that the application serves to browsers contains a credential. */
export const secretInScriptAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('secret-in-script'),
    probe: z.string().describe('A GET of a script, or an anonymous GET of a page with an inline script'),
    absent: z.string().describe('The same for a nonexistent name in that directory'),
  }),
  getFlawClass: () => 'script-secret',
  getControlStepNames: ({ absent }) => [absent],
  describeExpectedResult: ({ probe }) => `a credential in the script that "${probe}" returns.`,

  validateProof({ probe, absent }, plan) {
    assertSameEndpoint(plan, probe, absent);
    assertProof(
      plan.steps.length === 2 && plan.getStep(probe).method === 'GET',
      `Steps "${probe}" and "${absent}" must be GET requests and the only steps, so that the proof stores no credential itself`,
    );
  },

  evaluateResponses({ probe, absent }, { getResult, getRequestText }) {
    const { step, response } = getResult(probe);
    const isPage = /^\s*</.test(response.text);
    assertProof(
      !isPage || step.role === null,
      `Step "${probe}" gets a page as ${step.role}, which may contain that user’s own credentials`,
    );
    const secrets = findScriptSecrets(response).filter(({ value }) => !getRequestText(probe).includes(value));
    assertProof(
      secrets.length > 0,
      `The response to step "${probe}" (status ${response.status}) contains no credential`,
    );
    // A single-page app serves its page at every URL.
    assertProof(
      isPage || !getResult(absent).response.text.includes(secrets[0]?.value ?? ''),
      `The nonexistent URL of step "${absent}" also returns the credential`,
    );
    const descriptions = new Set(secrets.map(({ label, value }) => `${label} (${value.length} characters)`));
    const isCertain = secrets.some(({ kind }) => kind !== 'assignment');
    return {
      evidence: `A script that was served to ${step.role ?? 'an anonymous user'} contains: ${[...descriptions].slice(0, 10).join('; ')}. No value was stored or tried.${isCertain ? '' : ' Only its name indicates a secret, so review it.'}`,
      highlights: { [probe]: null, [absent]: null },
      needsReview: !isCertain,
    };
  },
});
