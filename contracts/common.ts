import { z } from 'zod';
import { HTTP_METHODS } from './http-methods.ts';
import { SEVERITIES } from './severities.ts';

export { SEVERITIES };
export const Severity = z.enum(SEVERITIES);
export type Severity = z.infer<typeof Severity>;

export const HttpMethod = z.enum(HTTP_METHODS);
export type HttpMethod = z.infer<typeof HttpMethod>;

/** Headers in order, with repeats kept. */
export const HeaderList = z.array(z.tuple([z.string(), z.string()]));
export type HeaderList = z.infer<typeof HeaderList>;

export const Environment = z.enum(['production', 'staging', 'disposable']);
export type Environment = z.infer<typeof Environment>;

export const LogLevel = z.enum(['debug', 'info', 'warn', 'error']);
export type LogLevel = z.infer<typeof LogLevel>;

export const LogRole = z.enum(['assistant', 'user', 'system', 'tool-call', 'tool-result']);
export type LogRole = z.infer<typeof LogRole>;

/** Any 8-4-4-4-12 hex id, as PostgreSQL reads them, in lower case. */
export const Uuid = z.guid('must be a UUID').toLowerCase();

export const Timestamp = z.iso.datetime();
