import { isIP } from 'node:net';
import { Agent, type buildConnector, type Dispatcher } from 'undici';
import { type ConnectorOptions, createConnector, type PeerInfo } from './connector.ts';
import { stripIpv6Brackets } from './dns.ts';
import { decodeBody } from './encoding.ts';
import { HttpRequestError } from './guard.ts';
import { explainTlsError } from './tls-errors.ts';
import type { WebSocketRequest, WebSocketResult } from './websocket.ts';

export { HttpRequestError };

type Headers = [name: string, value: string][];

export interface RawHttpRequest {
  method: string;
  /** Absolute. The path and query are sent unchanged, including dot segments. */
  url: string;
  headers?: Headers;
  body?: Buffer | string;
  /** For the whole exchange, from look-up to last byte. */
  timeoutMs: number;
  /** A longer response body is truncated to this size, before and after decompression. */
  maxBodyBytes: number;
  /** Opens a connection for this request alone. */
  fresh?: boolean;
  signal?: AbortSignal;
}

export interface RawHttpResponse extends PeerInfo {
  status: number;
  /** Names are in lower case; repeats are kept. */
  headers: Headers;
  body: Buffer;
  truncated: boolean;
  /** From the first byte sent to the last received; connecting is left out. */
  timeMs: number;
}

export interface HttpClient {
  /** Follows no redirect. Throws `HttpRequestError`. */
  request(request: RawHttpRequest): Promise<RawHttpResponse>;
  /** Performs a WebSocket exchange on a connection of its own. Throws `HttpRequestError`. */
  exchangeMessages(
    request: RawHttpRequest & Pick<WebSocketRequest, 'messages' | 'replyTimeoutMs'>,
  ): Promise<WebSocketResult & PeerInfo>;
  close(): Promise<void>;
}

/** The client frames each message itself. */
const FRAMING_HEADER = /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|proxy-connection)$/i;

/** Splits a URL without normalising its path. Only what cannot be in a request line is escaped. */
export function splitUrl(url: string): { origin: string; hostname: string; target: string } {
  const [, base = '', rest = ''] = /^(https?:\/\/[^/?#\\@\s]+)([/?][^#]*)?(?:#|$)/i.exec(url) ?? [];
  const parsed = URL.parse(base);
  if (!parsed)
    throw new HttpRequestError('invalid', 'The URL must be absolute, http or https, and hold no credentials');
  const target = rest.replace(/[^\x21-\x7e]+/g, (text) => encodeURIComponent(text.toWellFormed()));
  return {
    origin: parsed.origin,
    hostname: stripIpv6Brackets(parsed.hostname),
    target: target.replace(/^(?!\/)/, '/'),
  };
}

/** `isFirstTlsRequest` is whether the origin uses TLS and has never responded. */
function toRequestError(
  error: Error & { code?: string },
  { hasClientCertificate, isFirstTlsRequest }: { hasClientCertificate: boolean; isFirstTlsRequest: boolean },
): HttpRequestError {
  if (error instanceof HttpRequestError) return error;
  const code = error.code ?? '';
  const message = error.message || code;
  if (/TIMEOUT|TIMEDOUT/.test(code)) return new HttpRequestError('timeout', message);
  if (/INVALID_ARG|NOT_SUPPORTED/.test(code)) return new HttpRequestError('invalid', message);
  const explanation = explainTlsError(error, hasClientCertificate);
  if (explanation) return new HttpRequestError('tls', explanation);
  if (!isFirstTlsRequest || !/ECONNRESET|EPIPE|UND_ERR_SOCKET/.test(code))
    return new HttpRequestError('unreachable', message);
  // Some servers send no TLS alert for a client certificate that is missing or untrusted.
  const likelyCause = hasClientCertificate
    ? 'may not trust the client certificate'
    : 'may require a client certificate';
  return new HttpRequestError(
    'unreachable',
    `The server closed the TLS connection without a response; it ${likelyCause}`,
  );
}

function dispatchRequest(agent: Agent, options: Dispatcher.DispatchOptions, request: RawHttpRequest) {
  const { promise, resolve, reject } = Promise.withResolvers<RawHttpResponse>();
  const chunks: Buffer[] = [];
  const headers: Headers = [];
  let controller: Dispatcher.DispatchController | undefined;
  let failure: Error | undefined;
  let status = 0;
  let size = 0;
  let startedAt = 0;

  function fail(error: Error) {
    failure ??= error;
    reject(failure);
  }
  function abort(error: HttpRequestError) {
    fail(error);
    controller?.abort(error);
  }
  function finish() {
    const body = Buffer.concat(chunks, Math.min(size, request.maxBodyBytes));
    resolve({ status, headers, body, truncated: size > body.length, timeMs: performance.now() - startedAt });
  }
  const cancel = () => abort(new HttpRequestError('unreachable', 'The request was cancelled'));
  const expire = () => abort(new HttpRequestError('timeout', `No complete response within ${request.timeoutMs} ms`));
  const timer = setTimeout(expire, request.timeoutMs);
  request.signal?.addEventListener('abort', cancel);

  if (request.signal?.aborted) cancel();
  else {
    agent.dispatch(options, {
      onRequestStart(current) {
        controller = current;
        startedAt = performance.now();
        if (failure) current.abort(failure);
      },
      onResponseStart(_, code, received) {
        if (code < 200) return;
        status = code;
        for (const [name, values = []] of Object.entries(received)) {
          for (const value of [values].flat()) headers.push([name, value]);
        }
      },
      onResponseData(current, chunk) {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= request.maxBodyBytes) return;
        finish();
        current.abort(new Error('The response body exceeds maxBodyBytes'));
      },
      onResponseEnd: finish,
      onResponseError: (_, error) => fail(error),
    });
  }
  return promise.finally(() => {
    clearTimeout(timer);
    request.signal?.removeEventListener('abort', cancel);
  });
}

/** The client for every outgoing HTTP request. */
export function createHttpClient(options: ConnectorOptions): HttpClient {
  const { openSocket, getPeerInfo } = createConnector(options);
  const connect: buildConnector.connector = (target, done) =>
    void openSocket(target).then(
      (socket) => done(null, socket),
      (error) => done(error, null),
    );
  /** The origins that have returned a response. */
  const respondingOrigins = new Set<string>();
  const settings = { connect, allowH2: false, headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: 65_536 };
  const agents = { keepAlive: new Agent(settings), fresh: new Agent({ ...settings, pipelining: 0 }) };

  return {
    async request(request) {
      const { origin, hostname, target } = splitUrl(request.url);
      const dispatch = {
        origin,
        path: target,
        method: request.method,
        headers: (request.headers ?? []).filter(([name]) => !FRAMING_HEADER.test(name)).flat(),
        body: request.body,
        // Otherwise a Host header would choose the name that the certificate is checked against.
        servername: isIP(hostname) ? '' : hostname,
      };
      const agent = request.fresh ? agents.fresh : agents.keepAlive;
      const response = await dispatchRequest(agent, dispatch, request).catch((error) => {
        throw toRequestError(error, {
          hasClientCertificate: Boolean(options.clientCertificate),
          isFirstTlsRequest: origin.startsWith('https:') && !respondingOrigins.has(origin),
        });
      });
      respondingOrigins.add(origin);
      Object.assign(response, getPeerInfo(origin));

      const encoding = response.headers.find(([name]) => name === 'content-encoding')?.[1];
      const decoded = encoding && (await decodeBody(encoding, response.body, request.maxBodyBytes));
      if (!decoded) return response;
      return {
        ...response,
        headers: response.headers.filter(([name]) => name !== 'content-encoding' && name !== 'content-length'),
        body: decoded.body,
        truncated: response.truncated || decoded.truncated,
      };
    },
    async exchangeMessages({ headers = [], timeoutMs, ...request }) {
      const { origin, hostname, target } = splitUrl(request.url);
      const { protocol, host, port } = new URL(origin);
      const { exchangeMessages } = await import('./websocket.ts');
      const timeoutSignal = AbortSignal.timeout(timeoutMs);
      const signal = AbortSignal.any([timeoutSignal, ...(request.signal ? [request.signal] : [])]);
      try {
        const socket = await openSocket({ protocol, host, hostname, port });
        const result = await exchangeMessages(socket, { ...request, url: origin + target, headers, signal });
        return { ...result, ...getPeerInfo(origin) };
      } catch (error) {
        if (timeoutSignal.aborted) throw new HttpRequestError('timeout', `No complete exchange within ${timeoutMs} ms`);
        throw toRequestError(error as Error, {
          hasClientCertificate: Boolean(options.clientCertificate),
          isFirstTlsRequest: false,
        });
      }
    },
    close: async () => void (await Promise.all(Object.values(agents).map((agent) => agent.destroy()))),
  };
}
