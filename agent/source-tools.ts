import { z } from 'zod';
import type { SourceApi } from '../contracts/source.ts';
import { runConversation } from './conversation.ts';
import { BASE_INSTRUCTIONS } from './prompt-context.ts';
import { defineTool, type LlmContext } from './task.ts';

const FilePath = z.string().max(1000).describe('Relative to the root of the repository');

/** The engine masks the secrets that it detected before any line leaves the sandbox. */
export const createSourceTools = (engine: Pick<SourceApi, 'readSource' | 'searchSource'>) => ({
  read_source: defineTool({
    description: "Read lines of one of the application's source files.",
    input: z.object({ file: FilePath, startLine: z.int().min(1).optional(), endLine: z.int().min(1).optional() }),
    async run(request) {
      const result = await engine.readSource(request);
      if (!result) return `There is no file ${request.file}`;
      return [
        `${request.file} has ${result.totalLines} lines`,
        ...result.lines.map((line, index) => `${result.startLine + index}|${line}`),
      ].join('\n');
    },
  }),

  search_source: defineTool({
    description: "Find literal text in the application's source.",
    input: z.object({
      text: z.string().min(2).max(200),
      within: z.string().max(200).optional().describe('Part of a path'),
    }),
    async run(request) {
      const { matches, truncated } = await engine.searchSource(request);
      const lines = matches.map(({ file, line, text }) => `${file}:${line}|${text}`);
      return [...lines, truncated ? 'There are more.' : `${lines.length} found.`].join('\n');
    },
  }),
});

// Replacements, because models miscount the lines of a diff.
const FixPatch = z.object({
  title: z.string().min(1).max(120).describe('A commit subject'),
  explanation: z.string().min(1).max(1500),
  file: FilePath,
  edits: z
    .array(
      z.object({
        find: z.string().min(1).max(4000).describe('Exact text that occurs once in the file'),
        replace: z.string().max(8000),
      }),
    )
    .max(5)
    .describe('Empty if no small change to one file fixes it'),
});
export type FixPatch = z.infer<typeof FixPatch>;

const FIX_INSTRUCTIONS = `${BASE_INSTRUCTIONS}

Write the smallest change to one file that fixes this issue and keeps the code's behaviour otherwise. Read the code first. Add no dependency.`;

/** `tryPatch` stores a patch that passes validation; otherwise it returns the reason for rejecting it. */
export const generateFix = (
  llmContext: LlmContext,
  engine: SourceApi,
  issue: string,
  tryPatch: (patch: FixPatch) => Promise<string | undefined>,
) =>
  runConversation(llmContext, {
    instructions: FIX_INSTRUCTIONS,
    prompt: `# The issue\n${issue}`,
    tools: createSourceTools(engine),
    finish: {
      description: 'Hand in the fix.',
      input: FixPatch,
      validate: async (patch) => (patch.edits.length ? tryPatch(patch) : undefined),
    },
  });
