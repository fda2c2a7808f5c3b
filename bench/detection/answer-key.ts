import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { CLASS_NAMES, type VulnerabilityClassName } from './classes.ts';

const Path = z.string().regex(/^\/[^?]*$/, 'must be a path that starts with "/" and has no query');

const AnswerKeyEntry = z.strictObject({
  /** `{name}` stands for any one segment. */
  path: Path,
  /** Other paths of the same page. */
  aliases: z.array(Path).default([]),
  class: z.enum(CLASS_NAMES),
});
export type AnswerKeyEntry = z.infer<typeof AnswerKeyEntry>;

/** Normalizes `path`, so that a trailing slash and the names of placeholders make no difference. */
export const canonicalizeKeyPath = (path: string) => path.replaceAll(/\{[^/{}]*\}/g, '{}').replace(/\/$/, '');

export const AnswerKey = z
  .strictObject({
    cases: z.array(AnswerKeyEntry).default([]),
    decoys: z.array(AnswerKeyEntry).default([]),
    /** Cases that cannot work on today's platforms. They count in the raw figures only. */
    excluded: z.array(z.strictObject({ reason: z.string().min(1), paths: z.array(Path) })).default([]),
    /**
     * If true, `cases` lists every vulnerability of its classes, so any other finding in those classes is a false
     * positive.
     */
    exhaustive: z.boolean().default(false),
    /**
     * Login and scope arguments for Wapiti, which reads no Assay config. `{origin}` is replaced with the scanned
     * origin.
     */
    wapitiArgs: z.array(z.string()).default([]),
  })
  .superRefine((key, context) => {
    const entries = [...key.cases, ...key.decoys];
    if (entries.length === 0) context.addIssue('lists no case and no decoy');
    const names = entries.flatMap((entry) =>
      [entry.path, ...entry.aliases].map((path) => `${canonicalizeKeyPath(path) || '/'} (${entry.class})`),
    );
    for (const [name, repeats] of Map.groupBy(names, String)) {
      if (repeats.length > 1) context.addIssue(`lists ${name} more than once`);
    }
    const cases = new Set(key.cases.map(({ path }) => path));
    for (const path of key.excluded.flatMap(({ paths }) => paths)) {
      if (!cases.has(path)) context.addIssue(`excludes ${path}, which is not a case`);
    }
  });
export type AnswerKey = z.infer<typeof AnswerKey>;

export function listKeyClasses(key: AnswerKey): VulnerabilityClassName[] {
  return [...new Set([...key.cases, ...key.decoys].map((entry) => entry.class))];
}

export async function readAnswerKey(file: string): Promise<AnswerKey> {
  try {
    return AnswerKey.parse(JSON.parse(new TextDecoder().decode(await readFile(file))));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    throw new Error(`Cannot use the answer key ${file}: ${cause}`);
  }
}
