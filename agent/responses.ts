import { isDeepStrictEqual } from 'node:util';
import type { BrowseResult, StepResponse } from '../contracts/assist.ts';
import { truncateMiddle } from './transcript.ts';

/** Shared among the responses of one call, so that they fit in one tool result. */
export const MAX_TOTAL_BODY_LENGTH = 9000;

type Redact = (text: string) => string;

/** Truncates `texts` to `totalLength` together. What a short text does not need goes to the longer ones. */
export function truncateToSharedLength(texts: string[], totalLength: number): string[] {
  const lengths = texts.map(({ length }) => length).sort((a, b) => a - b);
  let remainingLength = totalLength;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(remainingLength / (lengths.length - index));
    if (length > share) return texts.map((text) => truncateMiddle(text, share));
    remainingLength -= length;
  }
  return texts;
}

/** Removes CSS, SVG data and repeated whitespace, which cost tokens and carry no information. */
const compactBody = (body: string) => body.replace(/<(style|svg)\b[^>]*>[^<]*/gi, '<$1>').replace(/\s{2,}/g, ' ');

/** Secrets are masked before truncation, because a partial secret would not be recognised. */
export const fitBodies = (bodies: string[], redact: Redact, totalLength = MAX_TOTAL_BODY_LENGTH) =>
  truncateToSharedLength(
    bodies.map((body) => compactBody(redact(body))),
    totalLength,
  );

export function formatResponses(responses: StepResponse[], redact: Redact, totalLength?: number): string[] {
  const bodies = fitBodies(
    responses.map(({ body }) => body),
    redact,
    totalLength,
  );
  return responses.map(({ step, status, headers, cookies = {}, failedCaptures = [] }, index) =>
    [
      `## ${step}: ${status} ${JSON.stringify(headers)}`,
      Object.keys(cookies).length > 0 &&
        !isDeepStrictEqual(cookies, responses[index - 1]?.cookies) &&
        `Cookies: ${JSON.stringify(cookies)}`,
      failedCaptures.length > 0 && `These captures matched nothing: ${failedCaptures.join(', ')}`,
      bodies[index],
    ]
      .filter(Boolean)
      .join('\n'),
  );
}

/** The reason comes first, so that truncation keeps it. */
export const formatRejection = (reason: string, responses: StepResponse[], redact: Redact) =>
  [reason, ...formatResponses(responses, redact, MAX_TOTAL_BODY_LENGTH / 2)].join('\n');

export function formatBrowseResult(result: BrowseResult, redact: Redact): string {
  if ('refused' in result) return `Refused: ${result.refused}`;
  const { url, problem, page, requests } = result;
  const texts = [page, ...requests.flatMap(({ body, responseBody }) => [body, responseBody])];
  const [snapshot, ...bodies] = truncateToSharedLength(texts.map(redact), MAX_TOTAL_BODY_LENGTH);
  const calls = requests.map((request, index) =>
    [`## ${request.method} ${request.url}`, bodies[2 * index], `-> ${request.result}`, bodies[2 * index + 1]]
      .filter(Boolean)
      .join('\n'),
  );
  return [`# ${url}`, ...(problem ? [`An action failed: ${problem}`] : []), snapshot, ...calls].join('\n');
}
