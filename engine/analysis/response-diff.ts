import type { ProofStep } from '../../contracts/proof.ts';
import type { HttpResponse } from '../client/client.ts';
import { decodeRequestText } from './request-text.ts';

/** A request and its response. */
export interface StepExchange {
  step: ProofStep;
  response: HttpResponse;
}

/** Long enough to distinguish pages, and a bound on the work for a very large one. */
const MAX_COMPARED_LENGTH = 400_000;
/** The encodings in which a quote or bracket may be reflected. */
const ESCAPES = /&#?\w{1,8};|%(?:25)?[\da-f]{2}|\\(?:u[\da-f]{4}|x[\da-f]{2}|[nrt])/gi;
const TIMESTAMPS = /(?<![\d.])(?:\d\d?:\d\d:\d\d(?:\.\d+)?|\d{1,15}\.\d{3,}|\d{1,9}(?:\.\d+)? ?(?:ms|µs|sec\w*)\b)/g;
const UUIDS = /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi;
const WORD = /[\p{L}\p{N}]+/gu;
const isRandomToken = (word: string) => (word.length >= 16 && /\d/.test(word)) || /^\d{10,}$/.test(word);

export const tokenizeText = (text: string): string[] =>
  text.replace(ESCAPES, ' ').replace(UUIDS, ' ').replace(TIMESTAMPS, ' ').toLowerCase().match(WORD) ?? [];

function countWords(response: HttpResponse, ignoredWords: Set<string>): Map<string, number> {
  const counts = new Map([[`status ${response.status}`, 1]]);
  for (const word of tokenizeText(
    `${response.header('location') ?? ''} ${response.text.slice(0, MAX_COMPARED_LENGTH)}`,
  )) {
    if (!ignoredWords.has(word) && !isRandomToken(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
}

/**
 * Returns the words that differ between the requests. The diff ignores them, because a response may only reflect them.
 */
function findReflectedWords(exchanges: StepExchange[]): Set<string> {
  const requestTexts = exchanges.map(({ step }) => decodeRequestText(step));
  const wordsByRequest = requestTexts.map((text) => tokenizeText(text));
  const wordGroups = wordsByRequest.map((words) => Map.groupBy(words, (word) => word));
  const hasVaryingCount = (word: string) => new Set(wordGroups.map((groups) => groups.get(word)?.length)).size > 1;
  return new Set([...new Set(wordsByRequest.flat())].filter(hasVaryingCount));
}

/**
 * Returns, for each side, the words that all its responses contain more often than any response of the other side. The
 * status counts as a word.
 */
export function diffResponses(
  leftExchanges: StepExchange[],
  rightExchanges: StepExchange[],
): { leftOnly: string[]; rightOnly: string[] } {
  const ignoredWords = findReflectedWords([...leftExchanges, ...rightExchanges]);
  const countWordsPerResponse = (exchanges: StepExchange[]) =>
    exchanges.map(({ response }) => countWords(response, ignoredWords));
  const [leftCounts, rightCounts] = [countWordsPerResponse(leftExchanges), countWordsPerResponse(rightExchanges)];
  const findMoreFrequentWords = (subjectCounts: Map<string, number>[], otherCounts: Map<string, number>[]) =>
    [...(subjectCounts[0]?.keys() ?? [])].filter((word) => {
      const maxOtherCount = Math.max(...otherCounts.map((counts) => counts.get(word) ?? 0));
      return subjectCounts.every((counts) => (counts.get(word) ?? 0) > maxOtherCount);
    });
  return {
    leftOnly: findMoreFrequentWords(leftCounts, rightCounts),
    rightOnly: findMoreFrequentWords(rightCounts, leftCounts),
  };
}

/** Returns the number of words whose frequency is not the same in all responses of `exchanges`. */
export function countVaryingWords(exchanges: StepExchange[]): number {
  const ignoredWords = findReflectedWords(exchanges);
  const wordCounts = exchanges.map(({ response }) => countWords(response, ignoredWords));
  const words = new Set(wordCounts.flatMap((counts) => [...counts.keys()]));
  return [...words].filter((word) => wordCounts.some((counts) => counts.get(word) !== wordCounts[0]?.get(word))).length;
}

/** Returns the words in which two responses differ, ignoring reflections, random tokens and timestamps. */
export function listDifferingWords(a: StepExchange, b: StepExchange): string[] {
  const [responseA, responseB] = [a.response, b.response];
  if (
    responseA.status === responseB.status &&
    responseA.text === responseB.text &&
    responseA.header('location') === responseB.header('location')
  )
    return [];
  const { leftOnly, rightOnly } = diffResponses([a], [b]);
  return [...leftOnly, ...rightOnly];
}

export const isSuccessResponse = ({ status }: HttpResponse) => status >= 200 && status < 300;

/** Whether a browser would render the response as a document that can run script. */
export function isHtmlResponse(response: HttpResponse): boolean {
  if (/^attachment/i.test(response.header('content-disposition') ?? '')) return false;
  const contentType = response.header('content-type');
  return contentType ? /html|svg/i.test(contentType) : /^\s*</.test(response.text);
}
