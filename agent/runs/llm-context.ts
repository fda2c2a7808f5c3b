import type { EngineApi } from '../../contracts/engine.ts';
import type { ModelSettings, UsageMeter } from '../../contracts/model.ts';
import type { LogLine } from '../../core/scans/logs/writer.ts';
import type { Masker } from '../../policy/mask.ts';
import { redactLikelySecrets } from '../../policy/redact.ts';
import { createLanguageModel } from '../model.ts';
import type { LlmContext } from '../task.ts';

/** The parts of an activity's sandbox session that LLM tasks use. */
export interface AgentSession {
  engine: EngineApi;
  masker: Masker;
  signal: AbortSignal;
  log(line: LogLine): void;
}

/**
 * Opens the model for one sandbox. Returns a function that creates the `LlmContext` which logs to `subjectId`, a target
 * or run.
 */
export async function createLlmContextFactory(
  settings: ModelSettings,
  { masker, signal, log }: Omit<AgentSession, 'engine'>,
  budget: { meter: UsageMeter; deadline: Date },
) {
  if (settings.apiKey) masker.add([settings.apiKey]);
  const model = await createLanguageModel(settings);
  const redact = (text: string) => redactLikelySecrets(masker.mask(text));
  return (subjectId: string): LlmContext => ({
    ...budget,
    model,
    caps: settings.perObjective,
    signal,
    redact,
    log: (level, role, message) => log({ subjectId, level, role, message: redact(message) }),
  });
}
