// The file of `assay scan --config` and `assay apply`. It accepts the spellings that people type, and its output is in
// the form that the REST API takes.
import { z } from 'zod';
import { Environment } from './common.ts';
import { Effect } from './effect.ts';
import {
  AppConfig,
  ConfigAppSettings,
  ConfigDomainSettings,
  ConfigSchedule,
  ConfigSuppression,
  createEffectMapSchema,
  createScheduleListSchema,
  createSuppressionListSchema,
} from './rest/config.ts';
import { LongText } from './rest/route.ts';

const preprocessText = <Schema extends z.ZodType>(convert: (text: string) => unknown, schema: Schema) =>
  z.preprocess((value) => (typeof value === 'string' && value.trim() ? convert(value.trim()) : value), schema);

/** Text that is not a plain decimal number, such as `1,800` or `0x10`, is left for `schema` to reject. */
const parseNumber = (text: string) => (/^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text) ? Number(text) : text);

/** A number may arrive as text, from a variable or in quotes. */
const allowNumericString = <Schema extends z.ZodType>(schema: Schema) => preprocessText(parseNumber, schema);
const ignoreCase = <Schema extends z.ZodType>(schema: Schema) => preprocessText((text) => text.toLowerCase(), schema);

/** A key without a value, which remains when the last item of a YAML list is deleted, counts as omitted. */
const ignoreEmptyKeys = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess(
    (value) =>
      value && typeof value === 'object' && !Array.isArray(value)
        ? Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null))
        : value,
    schema,
  );

const DATE_PATTERN =
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)(?:(?:[Tt]| +)(?<hour>\d\d?):(?<minute>\d\d)(?<seconds>:\d\d(?:\.\d+)?)? *(?:[Zz]|UTC|GMT|(?<offsetHours>[+-]\d\d)(?::?(?<offsetMinutes>\d\d))?)?)?$/;

/** Only year-first dates are accepted, because 03/04/2027 is ambiguous. The default is midnight and UTC. */
const ExpiryDate = z
  .string()
  .trim()
  .transform((text, context) => {
    const parts = DATE_PATTERN.exec(text)?.groups ?? {};
    const { year, minute = '00', seconds = ':00', offsetHours = '+00', offsetMinutes = '00' } = parts;
    const [month, day, hour] = [parts.month, parts.day, parts.hour].map((part = '0') => part.padStart(2, '0'));
    const timestamp = `${year}-${month}-${day}T${hour}:${minute}${seconds}${offsetHours}:${offsetMinutes}`;
    if (ConfigSuppression.shape.expiresAt.safeParse(timestamp).success) return new Date(timestamp).toISOString();
    context.addIssue(
      `"${text.slice(0, 40)}" is not a valid date in the form YYYY-MM-DD, such as 2027-03-31 or 2027-03-31T17:00:00+02:00`,
    );
    return z.NEVER;
  });

const Suppression = ConfigSuppression.extend({
  expiresAt: ExpiryDate.describe('YYYY-MM-DD, which means 00:00 UTC, or an ISO 8601 timestamp').optional(),
});

const DAY_NAMES = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'] as const;

const DayOfWeek = z
  .union([allowNumericString(ConfigSchedule.shape.dayOfWeek.unwrap()), ignoreCase(z.enum(DAY_NAMES))], {
    error: 'must be a day such as monday, or 0 (Sunday) to 6',
  })
  .transform((day) => (typeof day === 'string' ? DAY_NAMES.indexOf(day) : day));

const Schedule = ConfigSchedule.extend({
  frequency: ignoreCase(ConfigSchedule.shape.frequency),
  dayOfWeek: DayOfWeek.describe('For a weekly schedule. Defaults to monday').optional(),
  dayOfMonth: allowNumericString(ConfigSchedule.shape.dayOfMonth).describe('For a monthly schedule').optional(),
});

const fields = {
  $schema: z.string().describe('For editors; Assay ignores it'),
  url: AppConfig.shape.url.describe("For `assay apply`: the app's origin. A path adds a crawl start point"),
  name: AppConfig.shape.name.describe('For `assay apply`: identifies the app. Defaults to the URL'),
  ...ConfigDomainSettings.shape,
  ...ConfigAppSettings.omit({ schemaUrls: true }).shape,
  environment: ignoreCase(Environment).describe('Decides which writes may be sent'),
  requestsPerSecond: allowNumericString(ConfigDomainSettings.shape.requestsPerSecond),
  maxDurationSeconds: allowNumericString(ConfigAppSettings.shape.maxDurationSeconds),
  disallowedActions: z
    .union([LongText, z.array(z.string()).transform((lines) => lines.join('\n'))])
    .describe('Sentences such as "Never call DELETE"'),
  effects: createEffectMapSchema(ignoreCase(Effect)).describe('The effect of each endpoint, by "METHOD /path"'),
  schemas: z.array(z.string().min(1)).max(20).describe('API schema files, or URLs on the application'),
  source: z.string().min(1).describe("For `assay scan`: the directory that contains the application's source"),
  schedules: createScheduleListSchema(ignoreEmptyKeys(Schedule)).describe('For `assay apply`: recurring pentests'),
  suppressions: createSuppressionListSchema(ignoreEmptyKeys(Suppression)).describe('Findings that create no issue'),
};

export const ConfigFile = ignoreEmptyKeys(z.strictObject(fields).partial());
export type ConfigFile = z.infer<typeof ConfigFile>;

/** Returns the JSON Schema for editors. A text or number may also be a `${VAR}`, which is expanded before validation. */
export function buildConfigJsonSchema() {
  return z.toJSONSchema(ConfigFile.meta({ title: 'Assay config file' }), {
    // The draft that most editors support.
    target: 'draft-7',
    io: 'input',
    override({ jsonSchema }) {
      const { description, examples, ...constraints } = jsonSchema;
      const isNumber = constraints.type === 'number' || constraints.type === 'integer';
      const isStorageState = constraints.properties?.cookies !== undefined;
      if (!isNumber && !isStorageState && !constraints.enum && !constraints.pattern && !constraints.format) return;
      for (const keyword of Object.keys(constraints)) delete jsonSchema[keyword];
      const textForm = isStorageState ? { description: "The path of Playwright's file" } : { pattern: '\\$\\{\\w+\\}' };
      jsonSchema.anyOf = [constraints, { type: 'string', ...textForm }];
    },
  });
}
