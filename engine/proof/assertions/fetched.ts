import { z } from 'zod';
import { stripMethodAndOrigin } from '../../analysis/request-text.ts';
import { diffResponses, isSuccessResponse, type StepExchange, tokenizeText } from '../../analysis/response-diff.ts';
import { assertIdenticalExcept, assertProof, defineAssertion } from '../assertion.ts';

/** Replaces the host of `url` with one that cannot be resolved. */
export const toUnresolvableUrl = (url: string) => url.replace(/\/\/[^/]+/, '//assay.invalid');

const DNS_ERROR_PATTERN =
  /ENOTFOUND|EAI_AGAIN|getaddrinfo|UnknownHost|(?:could not|couldn't|failed to|unable to) resolve|no such host|Name or service not known|fetch failed/i;

/** Returns the words of `page` that are in the response to `probe` and not in the response to `control`. */
export function findRelayedWords(page: StepExchange, probe: StepExchange, control: StepExchange): string[] {
  const probeOnlyWords = new Set(diffResponses([probe], [control]).leftOnly);
  const title = /<title>([^<]*)/i.exec(page.response.text)?.[1] ?? '';
  // A preview gives only the title.
  for (const text of [page.response.text.replace(/<[^<>]*>/g, ' '), title]) {
    const words = [...new Set(tokenizeText(text))].filter((word) => word.length > 2);
    const relayed = words.filter((word) => probeOnlyWords.has(word));
    if (relayed.length >= 2 && relayed.length >= words.length * 0.6) return relayed;
  }
  return [];
}

/** The server fetches a URL from the input and includes the result in its response. */
export const fetchedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('fetched'),
    page: z.string().describe('An anonymous GET of any page of the application'),
    probe: z.string().describe('The step whose input is that page’s URL'),
    control: z.string().describe('The same request with assay.invalid as the URL’s host'),
  }),
  getFlawClass: () => 'server-side-request-forgery',
  getControlStepNames: ({ page }) => [page],
  describeExpectedResult: ({ page, probe, control }) =>
    `text from the response to "${page}" in the response to "${probe}", and not in the response to "${control}".`,

  validateProof({ page, probe, control }, plan) {
    const { url, method, role } = plan.getStep(page);
    assertProof(
      method === 'GET' && role === null,
      `Step "${page}" must be an anonymous GET, but is a ${method} with role ${role}`,
    );
    const getPayloadText = (name: string) => stripMethodAndOrigin(plan.getRequestText(name));
    assertProof(getPayloadText(probe).includes(url), `Step "${probe}" does not send the URL of step "${page}", ${url}`);
    assertProof(
      getPayloadText(control).includes(toUnresolvableUrl(url)),
      `Control "${control}" does not send ${toUnresolvableUrl(url)}`,
    );
    // Matches every host except the request's own.
    assertIdenticalExcept(plan, [probe, control], /(?<=\/\/)(?<!^\w+ \w+:\/\/)[^/\s]+/);
  },

  evaluateResponses({ page, probe, control }, { getResult, getStep }) {
    assertProof(
      isSuccessResponse(getResult(page).response),
      `Step "${page}" failed with status ${getResult(page).response.status}`,
    );
    const words = findRelayedWords(getResult(page), getResult(probe), getResult(control));
    assertProof(words.length > 0, `The response to step "${probe}" does not contain the content of step "${page}"`);
    const { status, text } = getResult(control).response;
    const triedOtherHost = status >= 500 || DNS_ERROR_PATTERN.test(text);
    return {
      evidence: `The server fetched ${getStep(page).url} and returned its content. ${triedOtherHost ? 'Given a host that does not exist, it tried that too.' : 'It may have rejected the other host, so review whether it enforces an allowlist of hosts.'}`,
      highlights: {
        [probe]: new RegExp(words[0] ?? '', 'i').exec(getResult(probe).response.text)?.[0] ?? null,
        [control]: null,
      },
      needsReview: !triedOtherHost,
    };
  },
});
