import { hash } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EndpointSpec } from '../../contracts/surface.ts';

interface NoisyResponse {
  text?: string;
  status?: number;
  delayMs?: number;
}

/** Returns a pseudorandom number in [0, 1) that depends only on `key`. */
const hashToFraction = (key: string) => hash('sha256', key, 'buffer').readUInt32BE() / 2 ** 32;

const sampleWords = (key: string, wordCount: number) =>
  Array.from({ length: wordCount }, (_, index) => `word${index}`)
    .filter((word) => hashToFraction(`${key} ${word}`) < 0.5)
    .join(' ');

/** Each kind builds a response from a key that is new in every request, and from the URL. None evaluates its input. */
const NOISE_KINDS: Record<string, (key: string, url: string) => NoisyResponse> = {
  'random words': (key) => ({ text: sampleWords(key, 60) }),
  'random words, cached by URL': (_key, url) => ({ text: sampleWords(url, 60) }),
  'one of two pages': (key) => ({ text: hashToFraction(key) < 0.5 ? 'Green tea' : 'Black coffee' }),
  'one of two pages, cached by URL': (_key, url) => ({ text: hashToFraction(url) < 0.5 ? 'Green tea' : 'No results' }),
  'random 500 errors': (key) => (hashToFraction(key) < 0.3 ? { status: 500, text: 'Internal error' } : {}),
  'uniform latency': (key) => ({ delayMs: hashToFraction(key) * 600 }),
  'latency spikes': (key) => ({ delayMs: hashToFraction(key) < 0.3 ? 800 : 0 }),
  'three latency levels': (key) => ({ delayMs: 250 * Math.floor(hashToFraction(key) * 3) }),
};
export const NOISE_KIND_NAMES = Object.keys(NOISE_KINDS);

const INPUTS = [
  { name: 'q', value: 'tea' },
  { name: 'id', value: '7' },
  { name: 'file', value: 'menu.txt' },
  { name: 'host', value: 'shop' },
  { name: 'formula', value: '2' },
];

export const getNoiseKind = (path: string) =>
  NOISE_KIND_NAMES[Number(/^\/page(?<index>\d+)/.exec(path)?.groups?.index) % NOISE_KIND_NAMES.length];

/** Returns the request listener of an application that has no vulnerability. */
export function createNoisyApplication(seed: number): RequestListener {
  const requestCounts = new Map<string, number>();
  return async ({ url = '' }, response) => {
    const path = url.replace(/\?.*/s, '');
    const requestCount = (requestCounts.get(path) ?? 0) + 1;
    requestCounts.set(path, requestCount);
    const buildResponse = NOISE_KINDS[getNoiseKind(path) ?? ''];
    const {
      text = 'Green tea',
      status = 200,
      delayMs,
    } = buildResponse?.(`${seed} ${path} ${requestCount}`, `${seed} ${url}`) ?? {
      status: path === '/' ? 200 : 404,
      text: path === '/' ? 'Home' : 'Not found',
    };
    if (delayMs) await sleep(delayMs);
    response.writeHead(status, { 'content-type': 'text/html' }).end(`<h1>Shop</h1><p>${text}</p>`);
  };
}

export const listEndpoints = (origin: string, indexes: number[]): EndpointSpec[] =>
  indexes.map((index) => ({
    origin,
    method: 'GET',
    path: `/page${index}`,
    type: 'web-endpoint',
    description: '',
    authRequired: false,
    recipe: {
      inputs: INPUTS.filter((_, inputIndex) => inputIndex === index % INPUTS.length).map((input) => ({
        position: 'query',
        ...input,
      })),
    },
  }));
