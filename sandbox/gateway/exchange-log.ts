import type { HeaderList, LogLevel } from '../../contracts/common.ts';
import type { GatewayRequest, GatewayResponse } from '../../contracts/gateway.ts';
import { MASK, type Masker } from '../../policy/mask.ts';
import { redactLikelySecrets, SECRET_FILE } from '../../policy/redact.ts';

export interface ExchangeEntry {
  targetId: string | null;
  level: LogLevel;
  message: string;
  metadata: Record<string, unknown>;
}

const EXCERPT_LENGTH = 1000;
/** A body is decoded past the excerpt, so that no secret is cut in half and missed. */
const OVERLAP_LENGTH = 12_000;

const SECRET_HEADER = /cookie|authorization|token|secret|api-?key|session|[cx]srf/i;

export function describeExchange(
  request: GatewayRequest,
  response: GatewayResponse,
  isSignIn: boolean,
  masker: Masker,
): ExchangeEntry {
  // PostgreSQL stores neither NUL nor half a surrogate pair.
  const sanitizeText = (text: string) =>
    redactLikelySecrets(masker.excerpt(text, EXCERPT_LENGTH)).replaceAll('\0', '\ufffd').toWellFormed();
  const maskHeaders = (list: HeaderList) =>
    list
      .slice(0, 50)
      .map(([name, value]) => [sanitizeText(name), SECRET_HEADER.test(name) ? MASK : sanitizeText(value)]);
  // Sign-in bodies are omitted entirely: they contain one-time codes and tokens in unpredictable formats.
  const omitsBodies = isSignIn || request.purpose === 'sign-in' || SECRET_FILE.test(request.url);
  const maskBody = (base64 = '') =>
    omitsBodies && base64
      ? MASK
      : sanitizeText(Buffer.from(base64.slice(0, 2 * (EXCERPT_LENGTH + OVERLAP_LENGTH)), 'base64').toString());

  const url = sanitizeText(request.url);
  const { method, role, purpose } = request;
  const requestDetails = {
    method,
    url,
    role,
    purpose,
    request: { headers: maskHeaders(request.headers), body: maskBody(request.body) },
  };
  const createEntry = (level: LogLevel, result: string, details: object) => ({
    targetId: request.targetId ?? null,
    level,
    // biome-ignore lint/suspicious/noControlCharactersInRegex: a log line must stay one line of plain text
    message: `${method} ${url} → ${result}`.replace(/[\0-\x1f\x7f-\x9f]/g, '\ufffd'),
    metadata: { ...requestDetails, outcome: response.outcome, ...details },
  });

  if (response.outcome === 'error')
    return createEntry('warn', `${response.code}: ${sanitizeText(response.reason)}`, { code: response.code });
  if (response.outcome === 'refused') {
    return createEntry(response.incomplete ? 'warn' : 'info', `not sent: ${sanitizeText(response.reason)}`, {
      rule: response.rule,
    });
  }
  const { status } = response;
  const timeMs = Math.round(response.timeMs);
  const responseDetails = { headers: maskHeaders(response.headers), body: maskBody(response.body) };
  return createEntry('debug', `${status} in ${timeMs} ms`, { status, timeMs, response: responseDetails });
}
