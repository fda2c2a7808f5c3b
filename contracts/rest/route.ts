import { z } from 'zod';

export const KeyScope = z.enum(['read', 'write', 'ci', 'knowledge:read']);
export type KeyScope = z.infer<typeof KeyScope>;

/** One REST route. The same definition validates requests, documents the route and types its clients. */
export interface RouteDefinition {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** Relative to `/api/v1`, with `:name` parameters. */
  path: string;
  summary: string;
  /** The required API key scope; null allows any authenticated caller. */
  scope: KeyScope | null;
  /** Requires a signed-in user, or a signed-in workspace owner. An API key satisfies neither. */
  needs?: 'user' | 'owner';
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Set instead of `body` when the request body is a file. */
  upload?: { maxBytes: number };
  /** Defaults to 200. */
  status?: 200 | 201 | 202;
  response: z.ZodType | 'file';
  /** The media type of a file that the route returns instead of `response` when the query asks for it. */
  alternateMediaType?: string;
}

export const defineRoutes = <const Routes extends Record<string, RouteDefinition>>(routes: Routes) => routes;

/** An integer query parameter. `preprocess` makes the OpenAPI document show its type as integer. */
export const createQueryIntSchema = (min: number) =>
  z.preprocess(
    (text) => (/^\d{1,9}$/.test(String(text)) ? Number(text) : Number.NaN),
    z.int('must be an integer of at most 9 digits').min(min),
  );

/** Clamps values above `max` to `max`. */
export const clampToMax = <Input>(max: number, schema: z.ZodType<number, Input>) =>
  schema.transform((value) => Math.min(value, max)).pipe(z.int());

export const createLimitSchema = (defaultLimit: number, max: number) =>
  clampToMax(max, createQueryIntSchema(1)).prefault(defaultLimit);

export const createPageQueryFields = (defaultLimit: number) => ({
  limit: createLimitSchema(defaultLimit, 200),
  offset: createQueryIntSchema(0).prefault(0),
});

export const pageFields = { hasMore: z.boolean(), limit: z.int(), offset: z.int() };

export interface PageRequest {
  limit: number;
  offset: number;
}

export const DisplayName = z.string().trim().min(1).max(200);
export const LongText = z.string().max(20_000);
export const SearchText = z.string().trim().min(1).max(500);

/** A list query parameter, either comma-separated or repeated. */
export const createQueryListSchema = <Item extends z.ZodType<string, string>>(itemSchema: Item) =>
  z.preprocess(
    (rawValue) =>
      String(rawValue)
        .split(',')
        .flatMap((part) => part.trim() || []),
    z.array(itemSchema).max(50),
  );

export const queryBoolean = z.stringbool().meta({ type: 'boolean' });

/** An ISO 8601 timestamp with any offset, or a date, which means `timeOfDay` on that day in UTC. Parses to UTC. */
const createTimeSchema = (timeOfDay: string) =>
  z
    .union(
      [z.iso.datetime({ offset: true }), z.iso.date()],
      'must be a date such as 2030-01-31, or a timestamp such as 2030-01-31T17:00:00Z',
    )
    .transform((text) => new Date(text.includes('T') ? text : `${text}T${timeOfDay}Z`).toISOString());

const createYearCheck = (firstYear: number) =>
  z.string().refine((time) => time >= `${firstYear}` && time < '3000', `must be in the years ${firstYear} to 2999`);

export const StartTime = createTimeSchema('00:00:00').pipe(createYearCheck(1900));
export const EndTime = createTimeSchema('23:59:59.999').pipe(createYearCheck(2000));
