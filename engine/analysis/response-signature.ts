import { crc32 } from 'node:zlib';
import type { ResponseSignature } from '../../contracts/proof.ts';
import { inferPathTemplate } from '../../http/path-template.ts';
import type { HttpResponse } from '../client/client.ts';
import { decodeRequestText } from './request-text.ts';
import { type StepExchange, tokenizeText } from './response-diff.ts';

const MAX_SAMPLED_LENGTH = 100_000;
const SAMPLE_SIZE = 32;
const JSON_KEY_PATTERN = /"[\w$@.-]{1,64}"(?=\s*:)/g;

/** Returns the path template of the `Location` header, or undefined if `response` is no redirect. */
export function getRedirectPath({ status, header, url }: HttpResponse): string | undefined {
  const location = status >= 300 && status < 400 ? URL.parse(header('location') ?? '', url) : null;
  return location ? inferPathTemplate(location.pathname).template : undefined;
}

/**
 * Summarizes a response without its content. Words with digits and reflected words are ignored, and of a JSON body only
 * the keys are sampled, because records, tokens and clocks change on a healthy application.
 */
export function computeSignature({ step, response }: StepExchange): ResponseSignature {
  const mediaType = response.header('content-type')?.split(';')[0]?.trim().toLowerCase() ?? '';
  const redirectPath = getRedirectPath(response);
  const body = redirectPath ? '' : response.text.slice(0, MAX_SAMPLED_LENGTH);
  const requestWords = new Set(tokenizeText(decodeRequestText(step)));
  const listWords = (text: string) => tokenizeText(text).filter((word) => !/\d/.test(word) && !requestWords.has(word));
  const words = listWords(body);
  const sampledWords = mediaType.endsWith('json') ? tokenizeText(body.match(JSON_KEY_PATTERN)?.join(' ') ?? '') : words;
  // At 16 bits a hash does not identify its word.
  const wordHashes = [...new Set(sampledWords.map((word) => crc32(word) & 0xffff))].sort((a, b) => a - b);
  return {
    status: response.status,
    mediaType,
    ...(redirectPath && { redirectPath }),
    isEmpty: !redirectPath && body.trim() === '',
    wordCount: words.length,
    wordHashes: wordHashes.slice(0, SAMPLE_SIZE),
  };
}

/** Whether the status, the redirect target, the media type and the presence of a body are equal. */
export const hasSameShape = (a: ResponseSignature, b: ResponseSignature) =>
  a.status === b.status &&
  a.redirectPath === b.redirectPath &&
  (a.redirectPath !== undefined || (a.mediaType === b.mediaType && a.isEmpty === b.isEmpty));

/** Estimates the Jaccard similarity of the two bodies' words, from 0 to 1, by bottom-k MinHash. */
export function estimateSimilarity(a: ResponseSignature, b: ResponseSignature): number {
  const [hashesA, hashesB] = [new Set(a.wordHashes), new Set(b.wordHashes)];
  const sample = [...hashesA.union(hashesB)].sort((x, y) => x - y).slice(0, SAMPLE_SIZE);
  return sample.length === 0
    ? 1
    : sample.filter((hash) => hashesA.has(hash) && hashesB.has(hash)).length / sample.length;
}

/** Whether two responses are one page, apart from reflections, tokens and clocks. */
export const isSameResponse = (a: ResponseSignature, b: ResponseSignature) =>
  hasSameShape(a, b) && estimateSimilarity(a, b) >= 0.9 && Math.abs(a.wordCount - b.wordCount) <= a.wordCount * 0.05;
