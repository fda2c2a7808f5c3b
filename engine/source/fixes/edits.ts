// Generates the source text of rewrites, in JavaScript and in Python.
import type { SourceUnit } from '../program/program.ts';
import type { IrNode, SourceSpan } from '../syntax/ir.ts';

export interface TextEdit extends SourceSpan {
  text: string;
}

export interface SourceRewrite {
  unit: SourceUnit;
  edits: TextEdit[];
  title: string;
  explanation: string;
}

export const getSourceText = (unit: SourceUnit, { start, end }: SourceSpan) => unit.text.slice(start, end);

export const createInsertion = (offset: number, text: string): TextEdit => ({ start: offset, end: offset, text });

export function applyEdits({ text }: SourceUnit, edits: TextEdit[]): string {
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  return edits
    .toSorted((a, b) => b.start - a.start)
    .reduce(
      (result, edit) => result.slice(0, edit.start) + edit.text.replace(/\r?\n/g, lineEnd) + result.slice(edit.end),
      text,
    );
}

/** Builds one string expression from literal text and IR nodes. Returns undefined if the text contains a backslash. */
export function buildStringExpression(unit: SourceUnit, parts: (string | IrNode)[]): string | undefined {
  const expressions = parts.flatMap((part) => (typeof part === 'string' ? [] : getSourceText(unit, part)));
  const literal = parts.filter((part) => typeof part === 'string').join('');
  // An escape sequence that the parser left undecoded is indistinguishable from a literal backslash.
  if (literal.includes('\\')) return undefined;
  const formatParts = (formatText: (literal: string) => string, formatExpression: (expression: string) => string) =>
    parts
      .map((part) => (typeof part === 'string' ? formatText(part) : formatExpression(getSourceText(unit, part))))
      .join('');

  if (unit.language === 'javascript') {
    if (expressions.length || literal.includes('\n'))
      return `\`${formatParts(
        (text) => text.replace(/`|\$\{/g, '\\$&'),
        (expression) => `\${${expression}}`,
      )}\``;
    return literal.includes("'") ? JSON.stringify(literal) : `'${literal}'`;
  }
  if (expressions.some((expression) => /["\\\n]/.test(expression))) {
    return parts
      .filter(Boolean)
      .map((part) => (typeof part === 'string' ? JSON.stringify(part) : `str(${getSourceText(unit, part)})`))
      .join(' + ');
  }
  const quote = literal.includes('\n') ? '"""' : '"';
  const escapeText = (text: string) =>
    (expressions.length ? text.replace(/[{}]/g, '$&$&') : text).replaceAll('"', '\\"');
  return `${expressions.length ? 'f' : ''}${quote}${formatParts(escapeText, (expression) => `{${expression}}`)}${quote}`;
}

const HELPERS = {
  escape: {
    javascript: [
      'escapeHtml',
      `return String(value).replace(/[&<>"']/g, (character) => \`&#\${character.charCodeAt(0)};\`);`,
    ],
    python: ['escape_html', `return "".join(f"&#{ord(c)};" if c in "&<>\\"'" else c for c in str(value))`],
  },
  confine: {
    javascript: [
      'confinePath',
      `return String(value).split(/[\\\\/:]/).filter((part) => part && part !== '..').join('/');`,
    ],
    python: [
      'confine_path',
      'parts = str(value).replace("\\\\", "/").replace(":", "/").split("/")\nreturn "/".join(part for part in parts if part not in ("", ".."))',
    ],
  },
  localPath: {
    javascript: [
      'localPath',
      `return typeof value === 'string' && /^\\/(?!\\/)[^\\\\\\s]*$/.test(value) ? value : '/';`,
    ],
    python: [
      'local_path',
      'text = str(value)\nif text.startswith("/") and not text.startswith("//") and text.isprintable() and "\\\\" not in text:\n    return text\nreturn "/"',
    ],
  },
} as const;

/** Returns the offset before the top-level statement that contains `offset`, and before its decorators and comments. */
function findHelperOffset({ text, body }: SourceUnit, offset: number): number {
  const statementStart = body.findLast(({ start }) => start <= offset)?.start ?? 0;
  const previousEnd = Math.max(0, ...body.map(({ end }) => (end <= statementStart ? end : 0)));
  const firstLineBreak = /\n(?=\S)/.exec(text.slice(previousEnd, statementStart + 1));
  return firstLineBreak ? previousEnd + firstLineBreak.index + 1 : text.lastIndexOf('\n', statementStart) + 1;
}

/**
 * Wraps each of `values` in a call to a helper function, and adds the helper's definition unless the file already has
 * it.
 */
export function wrapInHelper(
  unit: SourceUnit,
  kind: keyof typeof HELPERS,
  values: SourceSpan[],
): TextEdit[] | undefined {
  if ((unit.language !== 'javascript' && unit.language !== 'python') || !values[0]) return undefined;
  const [name, body] = HELPERS[kind][unit.language];
  const calls = values.map((value) => ({
    start: value.start,
    end: value.end,
    text: `${name}(${getSourceText(unit, value)})`,
  }));
  if (new RegExp(`\\b${name}\\b`).test(unit.text)) return calls;
  if (unit.language === 'python') {
    const definition = `def ${name}(value):\n${body.replace(/^/gm, '    ')}\n\n\n`;
    return [createInsertion(findHelperOffset(unit, values[0].start), definition), ...calls];
  }
  const signature = /\.[cm]?tsx?$/.test(unit.path) ? '(value: unknown): string' : '(value)';
  return [
    ...calls,
    createInsertion(
      unit.text.length,
      `${unit.text.endsWith('\n') ? '' : '\n'}\nfunction ${name}${signature} {\n  ${body}\n}\n`,
    ),
  ];
}
