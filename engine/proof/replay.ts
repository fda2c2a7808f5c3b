import { randomBytes } from 'node:crypto';
import { unescape as percentDecode } from 'node:querystring';
import { Parser } from 'htmlparser2';
import type { HostApi } from '../../contracts/engine.ts';
import {
  CALLBACK,
  type Capture,
  formatPlaceholder,
  JWT_MUTATIONS,
  NONCE,
  PASSWORD,
  type ProofStep,
  RECORD_MARKER,
  UNIQUE,
} from '../../contracts/proof.ts';
import { readLinkId } from '../../http/link-id.ts';
import { substitutePlaceholders } from '../../http/placeholders.ts';
import { generateRecordMarker } from '../../http/record-marker.ts';
import { GENERATED_PASSWORD_PREFIX } from '../../http/sample-values.ts';
import { readScriptToken } from '../../http/script-token.ts';
import { flattenJson, tryParseJson } from '../../lib/json.ts';
import { generateNumber } from '../analysis/marker.ts';
import type { StepExchange } from '../analysis/response-diff.ts';
import { type HttpResponse, RequestNotSentError, type TargetClient } from '../client/client.ts';
import type { BrowserRenderer, RenderResult } from './browser-renderer.ts';
import { createCsrfTokenLock } from './csrf-token-lock.ts';

/** A step as it was sent, with its placeholders substituted, and its response. */
export interface StepResult extends StepExchange {
  rendering?: RenderResult;
  /** Set when the callback URL in this step received a request. */
  callback?: { internal: boolean };
}

/** The captured values by name, and the nonce. */
export type PlaceholderValues = Map<string, string>;

/**
 * Sends `steps` in order, passing captured values to later steps. Throws if a request is not sent, or
 * `MissingCaptureError`.
 */
export type Replay = (steps: ProofStep[], values?: PlaceholderValues) => Promise<StepResult[]>;

const valuesByResponse = new WeakMap<HttpResponse, PlaceholderValues>();

/** Returns the placeholder values with which the request for `response` was sent. */
export const getSentValues = (response: HttpResponse): PlaceholderValues => new Map(valuesByResponse.get(response));

export class MissingCaptureError extends Error {}

export const createPlaceholderValues = (): PlaceholderValues =>
  new Map([
    [NONCE, String(generateNumber(9))],
    [UNIQUE, String(generateNumber(9))],
    [PASSWORD, GENERATED_PASSWORD_PREFIX + randomBytes(10).toString('hex')],
  ]);

export function extractCapturedValue({ from, key }: Capture, response: HttpResponse): string | undefined {
  if (from === 'created')
    return (key === 'marker' ? response.resource?.marker : response.resource?.ids[Number(key)]) ?? undefined;
  if (from === 'header') return response.header(key.toLowerCase());
  if (from === 'script') return readScriptToken(response.text, key);
  if (from === 'link') return readLinkId(response.text, key);
  if (from === 'location') return /([^/?#=]+)\/?(?:#.*)?$/.exec(response.header('location') ?? '')?.[1];
  if (from === 'json') {
    const getProperty = (value: unknown, property: string) =>
      (value as Record<string, unknown> | undefined)?.[property];
    const value = key.split('.').reduce(getProperty, tryParseJson(response.text));
    return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
  }
  let value: string | undefined;
  let linkValue: string | null | undefined;
  new Parser({
    onopentag(_, attributes) {
      if (attributes.name === key) value ??= attributes.value ?? attributes.content;
      const link = attributes.href ?? attributes.action;
      if (link?.includes(`${key}=`)) linkValue ??= URL.parse(link, response.url)?.searchParams.get(key);
    },
  }).end(response.text);
  return value ?? linkValue ?? undefined;
}

/** Returns a capture of the created record's `id`, preferring one that a shell script can evaluate too. */
export function toResourceCapture(name: string, id: string, response: HttpResponse): Capture {
  const jsonPaths = [...flattenJson(tryParseJson(response.text), { maxDepth: 3, maxArrayLength: 0 })]
    .filter(([path, value]) => String(value) === id && /(id|number|index|name|slug|key)$/i.test(path))
    .map(([path]) => path)
    .sort((a, b) => a.split('.').length - b.split('.').length);
  const fallback: Capture = { name, from: 'created', key: String(response.resource?.ids.indexOf(id)) };
  const candidates: Capture[] = [
    { name, from: 'location', key: '' },
    ...jsonPaths.map((key): Capture => ({ name, from: 'json', key })),
  ];
  return candidates.find((capture) => extractCapturedValue(capture, response) === id) ?? fallback;
}

function getPlaceholderValue(step: ProofStep, values: PlaceholderValues, name: string, results: StepResult[]): string {
  const value = values.get(name);
  if (value !== undefined) return value;
  const source = results.findLast((result) => result.step.captures?.some((capture) => capture.name === name));
  const cause = source
    ? `is not in the response to step "${source.step.name}" (status ${source.response.status})`
    : 'no earlier step captured';
  throw new MissingCaptureError(`Step "${step.name}" (${step.url}) needs the value "${name}", which ${cause}`);
}

/** Reads the session's cookie, because a page sets it only when it is missing. Scripts URL-decode it. */
async function readSessionCookie(client: TargetClient, { role, url }: ProofStep, name: string) {
  const { hostname } = new URL(url);
  const cookie = (await client.getBrowserState(role)).cookies.find(
    ({ name: cookieName, domain }) => cookieName === name && `.${hostname}`.endsWith(domain),
  );
  return cookie && percentDecode(cookie.value);
}

/** Returns the step's headers, plus the session headers with a mutated JWT if `token` is set. */
async function resolveStepHeaders(
  { role, url, headers, token }: ProofStep,
  client: TargetClient,
): Promise<ProofStep['headers']> {
  if (!token || role === null) return headers;
  const [pattern, replacement] = JWT_MUTATIONS[token];
  const session = await client.getSessionHeaders(role, url);
  const mutateJwt = (value: string) => value.replace(new RegExp(pattern, 'g'), replacement);
  return [...headers, ...session.map(([name, value]): [string, string] => [name, mutateJwt(value)])];
}

const hasCallbackPlaceholder = (step: ProofStep) => JSON.stringify(step).includes(formatPlaceholder(CALLBACK));

interface ReplayDependencies {
  client: TargetClient;
  renderer: BrowserRenderer;
  host: Pick<HostApi, 'createCallbackUrl' | 'callbacks'>;
}

/** Returns a function that creates the `Replay` whose requests are logged under `targetId`. */
export function createReplayFactory({ client, renderer, host }: ReplayDependencies) {
  const withCsrfTokenLock = createCsrfTokenLock();

  function createCallbackUrl() {
    if (!client.hasCallbackListener)
      throw new RequestNotSentError('scope', 'The operator has configured no callback listener', false);
    return host.createCallbackUrl();
  }

  async function recordCallbacks(resultsByCallbackUrl: Map<string, StepResult>) {
    const callbackResults = await host.callbacks([...resultsByCallbackUrl.keys()]);
    if ('problem' in callbackResults) throw new RequestNotSentError('invalid', callbackResults.problem, true);
    for (const [callbackUrl, result] of resultsByCallbackUrl) {
      if (callbackResults.calledUrls.includes(callbackUrl)) result.callback = { internal: callbackResults.internal };
    }
  }

  return (targetId: string | undefined): Replay => {
    async function executeSteps(steps: ProofStep[], values: PlaceholderValues) {
      const results: StepResult[] = [];
      const resultsByCallbackUrl = new Map<string, StepResult>();
      for (const plannedStep of steps) {
        const callbackUrl = hasCallbackPlaceholder(plannedStep) && (await createCallbackUrl());
        if (callbackUrl) values.set(CALLBACK, callbackUrl);
        values.set(RECORD_MARKER, generateRecordMarker());
        const step = substitutePlaceholders(plannedStep, (name) =>
          getPlaceholderValue(plannedStep, values, name, results),
        );
        const { method, body, label, charset, role } = step;
        const headers = await resolveStepHeaders(step, client);
        const request = { method, url: step.url.replace(/#.*/s, ''), headers, body, label, charset };
        const response = await client.send(request, { role, targetId, purpose: 'check' });
        valuesByResponse.set(response, new Map(values));
        for (const capture of step.captures ?? []) {
          const value =
            capture.from === 'cookie'
              ? await readSessionCookie(client, step, capture.key)
              : extractCapturedValue(capture, response);
          if (value === undefined) values.delete(capture.name);
          else values.set(capture.name, value);
        }
        const nonce = values.get(NONCE) ?? '';
        const rendering = step.browser ? await renderer.render({ step, response, nonce, targetId }) : undefined;
        const result = { step, response, rendering };
        results.push(result);
        if (callbackUrl) resultsByCallbackUrl.set(callbackUrl, result);
      }
      if (resultsByCallbackUrl.size > 0) await recordCallbacks(resultsByCallbackUrl);
      return results;
    }

    return (steps, values = createPlaceholderValues()) =>
      withCsrfTokenLock(steps, values, () => executeSteps(steps, values));
  };
}
