import http, { type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import type { CiStatus, DispatchRequest } from '../../contracts/rest/ci.ts';
import type { LaunchResponse } from '../../contracts/rest/pentests.ts';
import type { KeyScope } from '../../contracts/rest/route.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { tryParseJson } from '../../lib/json.ts';
import { logProgress, sanitizeForTerminal } from '../terminal.ts';
import { buildProxyEnv, removeUrlCredentials } from './proxy.ts';

/**
 * How long each call is retried. A wrong URL should fail the job quickly, while a run in progress justifies a long
 * wait.
 */
const RETRY_TIMEOUT_MS = { dispatch: 20_000, status: 10 * 60_000 };
const REQUEST_TIMEOUT_MS = 90_000;
const MAX_BACKOFF_MS = 5000;

const isPermanentStatus = (status: number) => status < 500 && status !== 429;

function parseApiUrl(text = ''): string {
  if (!text.trim()) throw new Error('Set SERVICE_API_URL, such as https://assay.example.com/api/v1');
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error('SERVICE_API_URL must be a URL such as https://assay.example.com/api/v1');
  }
  return url.origin + (url.pathname.replace(/\/+$/, '') || '/api/v1');
}

/** Not `fetch`, which takes longer to load than a short run takes to dispatch. */
function createRequestSender(baseUrl: string, env: NodeJS.ProcessEnv) {
  const { Agent, request } = baseUrl.startsWith('https:') ? https : http;
  const agent = new Agent({ keepAlive: true, proxyEnv: buildProxyEnv(env, baseUrl) });
  return (path: string, options: RequestOptions, body?: string | Buffer) =>
    new Promise<IncomingMessage>((resolve, reject) =>
      request(baseUrl + path, { ...options, agent }, resolve)
        .on('error', reject)
        .end(body),
    );
}

/** Returns a function that calls the REST API with a key that has `scope`, and retries across a restart of the API. */
export function createApiCaller(env: NodeJS.ProcessEnv, signal: AbortSignal, scope: KeyScope) {
  const baseUrl = parseApiUrl(env.SERVICE_API_URL);
  const key = env.SERVICE_API_KEY?.trim() ?? '';
  if (!/^[\x21-\x7e]+$/.test(key)) throw new Error(`Set SERVICE_API_KEY to an API key with the ${scope} scope`);

  const sendRequest = createRequestSender(baseUrl, env);

  async function tryRequest(path: string, body?: object) {
    try {
      const options = {
        method: body ? 'POST' : 'GET',
        headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json', 'user-agent': 'Assay' },
        signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
      };
      const response = await sendRequest(path, options, Buffer.isBuffer(body) ? body : JSON.stringify(body));
      const { statusCode: status = 0, headers } = response;
      const value = tryParseJson(Buffer.concat(await response.toArray())) as { error?: string } | undefined;
      if (status < 300 && value) return { value };
      const failureMessage = `${value?.error ?? `${baseUrl} did not return an Assay API response`} (HTTP ${status})`;
      return {
        failureMessage,
        isPermanent: isPermanentStatus(status),
        retryAfterMs: Number(headers['retry-after']) * 1000,
      };
    } catch (error) {
      signal.throwIfAborted();
      const reason = removeUrlCredentials(getErrorMessage((error as Error).cause ?? error));
      // `statusCode` is the proxy's response to CONNECT.
      const { statusCode = 500 } = error as { statusCode?: number };
      return { failureMessage: `${baseUrl} cannot be reached: ${reason}`, isPermanent: isPermanentStatus(statusCode) };
    }
  }

  return async function requestWithRetry<Result>(path: string, timeoutMs: number, body?: object): Promise<Result> {
    const deadline = Date.now() + timeoutMs;
    for (let backoffMs = 250; ; backoffMs *= 2) {
      const { value, failureMessage = '', isPermanent, retryAfterMs } = await tryRequest(path, body);
      if (value) return value as Result;
      if (isPermanent || Date.now() > deadline) throw new Error(failureMessage);
      if (backoffMs === 250) logProgress(`${sanitizeForTerminal(failureMessage)}. Trying again`);
      await delay(Math.min(retryAfterMs || 0, 60_000) || Math.min(backoffMs, MAX_BACKOFF_MS), undefined, { signal });
    }
  };
}

/** A client for the service's CI routes. A repeated dispatch is reused, not charged. */
export function createCiClient(env: NodeJS.ProcessEnv, signal: AbortSignal) {
  const requestWithRetry = createApiCaller(env, signal, 'ci');
  const getStatusPath = (scanId: string) => `/ci/status/${encodeURIComponent(scanId)}`;
  return {
    dispatchRun: (request: DispatchRequest) =>
      requestWithRetry<LaunchResponse>('/ci/dispatch', RETRY_TIMEOUT_MS.dispatch, request),
    getStatus: (scanId: string, waitSeconds = 0) =>
      requestWithRetry<CiStatus>(`${getStatusPath(scanId)}?wait=${waitSeconds}`, RETRY_TIMEOUT_MS.status),
    getSarif: (scanId: string) => requestWithRetry<object>(`${getStatusPath(scanId)}/sarif`, RETRY_TIMEOUT_MS.status),
  };
}
export type CiClient = ReturnType<typeof createCiClient>;
