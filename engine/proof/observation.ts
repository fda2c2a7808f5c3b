import type { Observation } from '../../contracts/finding.ts';
import type { StepExchange } from '../analysis/response-diff.ts';

const CONTEXT_LENGTH = 80;
const MAX_HIGHLIGHT_LENGTH = 240;

/**
 * Reduces a response to `highlightText` and its context on the same line. If `highlightText` is null, only the status
 * is kept.
 */
export function buildObservation({ step, response }: StepExchange, highlightText: string | null): Observation {
  const summary = { step: step.name, status: response.status };
  if (!highlightText) return { ...summary, excerpt: '' };
  const highlight = highlightText.slice(0, MAX_HIGHLIGHT_LENGTH);
  const headers = response.headers
    .filter(([name]) => name !== 'set-cookie')
    .map(([name, value]) => `${name}: ${value}`);
  const text = [headers.join('\n'), response.text].find((section) => section.includes(highlight)) ?? highlight;
  const index = text.indexOf(highlight);
  // A line break may also be written as an escape in JSON, or as a tag.
  const lineBreak = /[\r\n]|\\n|<br\b/;
  const before = text.slice(Math.max(0, index - CONTEXT_LENGTH), index).split(lineBreak);
  const after = text.slice(index + highlight.length, index + highlight.length + CONTEXT_LENGTH).split(lineBreak);
  return {
    ...summary,
    excerpt: sanitizeControlCharacters(`${before.at(-1)}${highlight}${after[0]}`.trim()),
    mark: sanitizeControlCharacters(highlight.trim()),
  };
}

/** PostgreSQL stores neither NUL nor a lone surrogate, and a terminal interprets control characters. */
export const sanitizeControlCharacters = (text: string) => text.toWellFormed().replace(/[^\P{Cc}\n\t]/gu, ' ');
