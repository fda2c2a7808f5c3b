// The structure that every report for people has. The HTML, Markdown and PDF renderers only lay it out.
import type { Severity } from '../../contracts/common.ts';
import type { REPORT_COLOURS } from './style.ts';

export type Tone = keyof typeof REPORT_COLOURS;
export type ReportField = [label: string, value: string];

/** `findingIndex` links the cell to that element of `ReportDocument.findings`. */
export type Cell = string | { text: string; tone?: Tone; findingIndex?: number };

export interface Table {
  type: 'table';
  /** `width` is in points, for the PDF. Columns without one share the rest. */
  columns: { title: string; width?: number }[];
  rows: Cell[][];
}

export type Block =
  | Table
  | { type: 'paragraph' | 'subheading'; text: string }
  | { type: 'fields'; fields: ReportField[] }
  | { type: 'code'; lines: string[] }
  | { type: 'note'; tag: string; tone?: Tone; text: string }
  | { type: 'progress'; text: string; ratio: number; tone: Tone };

export interface Section {
  heading: string;
  blocks: Block[];
}

/** A recorded response with its request. The excerpt is split around the highlighted evidence. */
export interface ExchangeOutline {
  name: string;
  outcome: string;
  request: string;
  before: string;
  highlight: string;
  after: string;
}

export interface FindingOutline {
  label: string;
  name: string;
  severity: Severity;
  counted: boolean;
  fields: ReportField[];
  description: string;
  evidence: string;
  exchanges: ExchangeOutline[];
  poc: string;
  remediation: string;
}

export interface ReportDocument {
  label: string;
  title: string;
  verdict: { tone: Tone; headline: string; detail: string };
  counts: { label: string; count: number; tone?: Tone }[];
  sections: Section[];
  findings: FindingOutline[];
  footer: string;
  generatedAt: string;
}

export const FINDINGS_HEADING = 'Finding details';

export const createParagraph = (...sentences: (string | false | null | undefined)[]): Block => ({
  type: 'paragraph',
  text: sentences.filter(Boolean).join(' '),
});

export const createTable = (widthsByTitle: Record<string, number | null>, rows: Cell[][]): Table => ({
  type: 'table',
  columns: Object.entries(widthsByTitle).map(([title, width]) => ({ title, width: width ?? undefined })),
  rows,
});

/** Returns a subheading with `block`, or nothing if that table or code block is empty. */
export function createSubsection(text: string, block: Table | Extract<Block, { type: 'code' }>): Block[] {
  const isEmpty = (block.type === 'table' ? block.rows : block.lines).length === 0;
  return isEmpty ? [] : [{ type: 'subheading', text }, block];
}

export const dropEmptyFields = (fields: [string, string | false | null | undefined][]) =>
  fields.filter((field): field is ReportField => Boolean(field[1]));

export const getCellText = (cell: Cell) => (typeof cell === 'string' ? cell : cell.text);

export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const createSeverityCell = (severity: Severity): Cell => ({ text: capitalize(severity), tone: severity });

export const formatDate = (timestamp: string | null) => timestamp?.slice(0, 10) ?? '';
export const formatTimestamp = (timestamp: string | null) =>
  timestamp && `${timestamp.slice(0, 16).replace('T', ' ')} UTC`;
export const formatList = (items: string[]) => new Intl.ListFormat('en-GB').format(items);

/** Escapes control and bidirectional characters, which could affect a terminal or reorder the surrounding text. */
export const escapeControlCharacters = (text: string): string =>
  text
    .toWellFormed()
    .replaceAll('\r\n', '\n')
    .replace(
      /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );

/** Applies `transform` to every string in a JSON-serializable value. */
export const mapStrings = <T>(value: T, transform: (text: string) => string): T =>
  JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === 'string' ? transform(item) : item));
