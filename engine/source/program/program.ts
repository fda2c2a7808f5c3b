import type { SourceLocation } from '../../../contracts/source.ts';
import { type Grammar, getGrammar } from '../../../policy/source-files.ts';
import { lowerGo } from '../syntax/go.ts';
import type { LoweredFile, SourceSpan } from '../syntax/ir.ts';
import { lowerJava } from '../syntax/java.ts';
import { lowerJavaScript } from '../syntax/javascript.ts';
import type { ParseSource } from '../syntax/parser.ts';
import { lowerPhp } from '../syntax/php.ts';
import { lowerPython } from '../syntax/python.ts';
import type { OpenApiOperations } from './operations.ts';

const LANGUAGES = {
  typescript: ['javascript', lowerJavaScript],
  tsx: ['javascript', lowerJavaScript],
  python: ['python', lowerPython],
  php: ['php', lowerPhp],
  go: ['go', lowerGo],
  java: ['java', lowerJava],
} as const;
export type SourceLanguage = (typeof LANGUAGES)[Grammar][0];

/** One parsed file. */
export interface SourceUnit extends LoweredFile {
  path: string;
  text: string;
  language: SourceLanguage;
  isValid: boolean;
  /** The offset at which each line starts. Computed on first use. */
  lineStarts?: number[];
}

export interface SourceProgram {
  /** The text of every file, code or not. */
  files: ReadonlyMap<string, string>;
  units: ReadonlyMap<string, SourceUnit>;
  documents: OpenApiOperations[];
  parse: ParseSource;
}

/** Throws `ParseError` if the parser produces no syntax tree. */
export function parseUnit(parse: ParseSource, path: string, text: string): SourceUnit {
  const grammar = getGrammar(path) ?? 'typescript';
  const [language, lower] = LANGUAGES[grammar];
  const { root, isValid } = parse(grammar, text);
  return { path, text, language, isValid, ...lower(root, text) };
}

export function getLineNumber(file: Pick<SourceUnit, 'text' | 'lineStarts'>, offset: number): number {
  file.lineStarts ??= [0, ...file.text.matchAll(/\n/g).map(({ index }) => index + 1)];
  let [low, high] = [0, file.lineStarts.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((file.lineStarts[middle] as number) <= offset) low = middle;
    else high = middle;
  }
  return low + 1;
}

export const getLineText = ({ text }: SourceUnit, offset: number) => {
  const end = text.indexOf('\n', offset);
  return text.slice(text.lastIndexOf('\n', offset) + 1, end < 0 ? undefined : end).trim();
};

export const getSourceLocation = (unit: SourceUnit, { start, end }: SourceSpan): SourceLocation => ({
  file: unit.path,
  startLine: getLineNumber(unit, start),
  endLine: getLineNumber(unit, Math.max(start, end - 1)),
});

export const getDirectoryName = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const getBaseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);

/** Yields the directory of `path`, then each ancestor, ending with the root (''). */
export function* listAncestorDirectories(path: string): Generator<string> {
  let directory = path;
  do {
    directory = getDirectoryName(directory);
    yield directory;
  } while (directory);
}
