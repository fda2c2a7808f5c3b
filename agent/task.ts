import type { LanguageModel } from 'ai';
import type { z } from 'zod';
import type { LogLevel, LogRole } from '../contracts/common.ts';
import type { ModelLimits, UsageMeter } from '../contracts/model.ts';

export interface LlmTool<Input = unknown> {
  description: string;
  input: z.ZodType<Input>;
  /** Returns the tool result for the model. A thrown error is an internal one, and fails the activity. */
  run(input: Input): Promise<unknown>;
}

export const defineTool = <Input>(tool: LlmTool<Input>) => tool as LlmTool;

/** What every conversation of one run shares. */
export interface LlmContext {
  model: LanguageModel;
  caps: ModelLimits;
  meter: UsageMeter;
  /** When the run's time budget for the model expires. */
  deadline: Date;
  /** Aborts when the activity is cancelled. */
  signal: AbortSignal;
  /**
   * Masks secrets. All text from users, targets and source code passes through it before it is sent to the provider.
   */
  redact(text: string): string;
  log(level: LogLevel, role: LogRole, message: string): void;
}

export interface LlmTask<Output> {
  instructions: string;
  prompt: string;
  tools: Record<string, LlmTool>;
  /**
   * The tool that ends the conversation. `validate` returns a reason to reject the output, or undefined to accept it.
   */
  finish: { description: string; input: z.ZodType<Output>; validate?(output: Output): Promise<string | undefined> };
}

export type TaskResult<Output> = { output: Output } | { failure: string; fatal: boolean };
