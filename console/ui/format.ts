import { formatCount } from '../../lib/format-count.ts';

const LABEL_OVERRIDES: Record<string, string> = {
  'wont-fix': "Won't fix",
  ui: 'UI',
  'api-service': 'API service',
  'api-endpoint': 'API endpoint',
  api: 'API',
  mcp: 'MCP',
  github: 'GitHub',
};

/** Formats an identifier for display: `false-positive` becomes "False positive". */
export const formatLabel = (name: string) =>
  Object.hasOwn(LABEL_OVERRIDES, name)
    ? String(LABEL_OVERRIDES[name])
    : name
        .replace(/[-_.]/g, ' ')
        .replace(/\b(api|mcp)\b/, (word) => word.toUpperCase())
        .replace(/^./, (firstLetter) => firstLetter.toUpperCase());

export const toSelectOptions = (names: readonly string[]) =>
  names.map((value) => ({ value, label: formatLabel(value) }));

const TIME_UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const;

export function formatDurationLabel(seconds: number): string {
  const [unit, unitSeconds] = TIME_UNITS.find(([, unitSeconds]) => seconds >= 2 * unitSeconds) ?? TIME_UNITS[3];
  return formatCount(Math.round(seconds / unitSeconds), unit);
}

export const getElapsedSeconds = (start: string, end: string | null) =>
  Math.max(0, ((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);

export const formatDate = (time: string) => new Date(time).toLocaleDateString('en', { dateStyle: 'medium' });

export function formatRelativeTime(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (Math.abs(seconds) < 120) return seconds > -30 ? 'just now' : 'in a moment';
  if (Math.abs(seconds) > 30 * 86_400) return new Date(time).toLocaleDateString('en', { dateStyle: 'medium' });
  return seconds > 0 ? `${formatDurationLabel(seconds)} ago` : `in ${formatDurationLabel(-seconds)}`;
}

/** Splits `text` into trimmed, non-empty lines. */
export const splitNonEmptyLines = (text: string) => text.split('\n').flatMap((line) => line.trim() || []);

/** Parses `Name: value` lines. */
export function parseHeaderLines(text: string): Record<string, string> {
  const pairs = splitNonEmptyLines(text).map((line, index) => {
    const colonIndex = line.indexOf(':');
    if (colonIndex < 1) throw new Error(`Header ${index + 1} must be written as "Name: value"`);
    return [line.slice(0, colonIndex).trim(), line.slice(colonIndex + 1).trim()] as const;
  });
  if (new Set(pairs.map(([name]) => name.toLowerCase())).size < pairs.length)
    throw new Error('Specify each header only once');
  return Object.fromEntries(pairs);
}
