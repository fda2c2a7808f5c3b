import { APICallError, LoadAPIKeyError, RetryError } from 'ai';
import { getErrorMessage } from '../lib/errors.ts';

export interface ProviderFailure {
  /** `fatal` means that every other objective would fail in the same way. */
  kind: 'overflow' | 'fatal' | 'transient';
  reason: string;
}

const CONTEXT_OVERFLOW =
  /context[ _-]?(length|window|size|limit)|prompt is too long|too many tokens|maximum.{0,30}tokens/i;

/** OpenAI reports it with status 429, Anthropic with 400 or 402. */
const QUOTA_EXHAUSTED =
  /insufficient_quota|billing_(?:error|hard_limit|not_active)|credit balance is too low|reached your specified .{0,20}usage limits/i;
const TOOLS_REJECTED =
  /invalid_function_parameters|input_schema|failed to parse grammar|schema conversion failed|does not support tools/i;

export const isQuotaError = (error: unknown): error is APICallError =>
  APICallError.isInstance(error) &&
  (error.statusCode === 402 || QUOTA_EXHAUSTED.test(error.message + (error.responseBody ?? '')));

/** Classifies a failed provider call, with a `reason` for the run's owner. The SDK has already retried 429 and 5xx. */
export function classifyProviderError(thrown: unknown): ProviderFailure {
  const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
  const message = getErrorMessage(error).slice(0, 200);
  if (LoadAPIKeyError.isInstance(error))
    return { kind: 'fatal', reason: 'The model needs a key: set SERVICE_MODEL_API_KEY' };
  if (!APICallError.isInstance(error))
    return { kind: 'transient', reason: `The model's response could not be used: ${message}` };

  const { statusCode: status, responseBody = '' } = error;
  if (isQuotaError(error))
    return { kind: 'fatal', reason: `The provider account has no quota or credit left (${status}): ${message}` };
  if (TOOLS_REJECTED.test(message + responseBody))
    return { kind: 'fatal', reason: `The model's provider rejected the tool definitions (${status}): ${message}` };
  if (status === 401 || status === 403) {
    return { kind: 'fatal', reason: `The model's provider refused the key (${status}): check SERVICE_MODEL_API_KEY` };
  }
  if (status === 404) {
    return {
      kind: 'fatal',
      reason: 'The provider has no such model or URL: check SERVICE_MODEL and SERVICE_MODEL_BASE_URL',
    };
  }
  if (status === undefined) return { kind: 'fatal', reason: `The model's provider cannot be reached: ${message}` };
  if (status === 413 || (status !== 429 && CONTEXT_OVERFLOW.test(message + responseBody))) {
    return { kind: 'overflow', reason: "The objective does not fit in the model's context" };
  }
  return { kind: 'transient', reason: `The model's provider returned ${status}: ${message}` };
}
