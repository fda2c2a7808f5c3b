import { type LanguageModel, type LanguageModelMiddleware, wrapLanguageModel } from 'ai';
import type { ModelSettings } from '../contracts/model.ts';
import { isQuotaError } from './provider-errors.ts';

/** The SDK retries every 429, although an exhausted quota does not recover. */
const skipQuotaRetries: LanguageModelMiddleware = {
  async wrapGenerate({ doGenerate }) {
    try {
      return await doGenerate();
    } catch (error) {
      throw isQuotaError(error) ? Object.assign(error, { isRetryable: false }) : error;
    }
  },
};

async function createProviderModel({ provider, name, baseUrl: baseURL, apiKey }: ModelSettings) {
  if (provider === 'anthropic') return (await import('@ai-sdk/anthropic')).createAnthropic({ baseURL, apiKey })(name);
  if (provider === 'openai') return (await import('@ai-sdk/openai')).createOpenAI({ baseURL, apiKey })(name);
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  return createOpenAICompatible({ name: 'compatible', baseURL: baseURL ?? 'http://127.0.0.1:11434/v1', apiKey })(name);
}

/** Creates the configured model. The operator sets `baseUrl`, so it is trusted, which allows a local server. */
export async function createLanguageModel(settings: ModelSettings): Promise<LanguageModel> {
  return wrapLanguageModel({ model: await createProviderModel(settings), middleware: skipQuotaRetries });
}
