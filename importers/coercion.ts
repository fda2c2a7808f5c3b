// Real-world schemas violate their specifications, so each field is coerced separately and the document is not
// validated as a whole.

import { sanitizeForPostgres } from '../lib/postgres-text.ts';

export type UnknownRecord = Record<string, unknown>;

export const isUnknownRecord = (value: unknown): value is UnknownRecord =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const coerceToRecord = (value: unknown): UnknownRecord => (isUnknownRecord(value) ? value : {});

export const coerceToArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** YAML reads `version: 2.0` and `name: 404` as numbers, so those count as text too. */
export const coerceToString = (value: unknown): string =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean' ? String(value) : '';

export const toSingleLine = (text: string, length = 300): string =>
  sanitizeForPostgres(text.slice(0, length))
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
