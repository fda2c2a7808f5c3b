import { z } from 'zod';
import { CHECK_IDS } from '../check-ids.ts';
import { HttpMethod, Uuid } from '../common.ts';
import { Effect } from '../effect.ts';
import { createCheckIdSchema, NewApp } from './apps.ts';
import { DomainSettings, DomainView } from './domains.ts';
import { PathGlob } from './knowledge.ts';
import { DisplayName, defineRoutes } from './route.ts';
import { NewSchedule } from './schedules.ts';

/** The `checkId` of findings that come from source analysis or from the model, and have no built-in check. */
const OTHER_RULE_IDS = [
  'business-rule',
  'code-injection',
  'committed-secret',
  'disabled-tls-verification',
  'unsafe-deserialization',
  'vulnerable-dependency',
  'weak-hash',
  'weak-randomness',
];

export const ConfigSuppression = z.strictObject({
  checkId: createCheckIdSchema([...CHECK_IDS, ...OTHER_RULE_IDS]),
  path: PathGlob.describe('A path glob with an optional method, or a file glob. Site-wide findings are at /'),
  reason: z.string().trim().min(1).max(500),
  expiresAt: z.iso
    .datetime({ offset: true })
    .refine((text) => /^[2-8]/.test(text), 'must be in the years 2000 to 8999')
    .optional(),
});
export type ConfigSuppression = z.infer<typeof ConfigSuppression>;

export const ConfigSchedule = NewSchedule.omit({ applicationId: true });
export type ConfigSchedule = z.infer<typeof ConfigSchedule>;

/** Returns a check that rejects an item whose key equals that of an earlier item. An undefined key is not compared. */
const rejectDuplicates =
  <Item>(keyName: string, getKey: (item: Item) => string | undefined) =>
  (items: Item[], context: z.RefinementCtx) => {
    const firstIndexes = new Map<string, number>();
    for (const [index, key] of items.map(getKey).entries()) {
      const firstIndex = key === undefined ? index : firstIndexes.getOrInsert(key, index);
      if (firstIndex !== index)
        context.addIssue({ code: 'custom', path: [index], message: `has the same ${keyName} as item ${firstIndex}` });
    }
  };

export const createSuppressionListSchema = <Item extends z.ZodType<ConfigSuppression>>(itemSchema: Item) =>
  z
    .array(itemSchema)
    .max(1000)
    .superRefine(rejectDuplicates('checkId and path', ({ checkId, path }) => `${checkId} ${path}`));

export const createScheduleListSchema = <Item extends z.ZodType<ConfigSchedule>>(itemSchema: Item) =>
  z
    .array(itemSchema)
    .max(20)
    .superRefine(rejectDuplicates('name', ({ name }) => name));

/** A query would be dropped from the name, and the effect would then apply to more requests than intended. */
const ENDPOINT_NAME_PATTERN = new RegExp(`^(?:${HttpMethod.options.join('|')}) +(?:https?:/)?/[^?]{0,1990}$`, 'i');

export const createEffectMapSchema = <Value extends z.ZodType<Effect>>(valueSchema: Value) =>
  z.record(z.string(), valueSchema).superRefine((effects, context) => {
    const names = Object.keys(effects);
    if (names.length > 1000) context.addIssue({ code: 'custom', message: 'must have at most 1000 endpoints' });
    for (const name of names.filter((key) => !ENDPOINT_NAME_PATTERN.test(key)))
      context.addIssue({
        code: 'custom',
        path: [name],
        message: 'must be a method and a path without a query, as --dry-run prints them, such as "POST /orders/{id}"',
      });
  });

export const ConfigDomainSettings = DomainSettings.pick({
  environment: true,
  requestsPerSecond: true,
  credentials: true,
  headers: true,
  caCertificate: true,
  clientCertificate: true,
});

export const ConfigAppSettings = NewApp.pick({
  disallowedActions: true,
  allowedActions: true,
  supportOrigins: true,
  schemaUrls: true,
  disabledChecks: true,
  maxDurationSeconds: true,
  versionUrl: true,
});

/** A config file with its variables expanded and its files read. */
export const AppConfig = z.strictObject({
  url: z.string().trim().min(1).max(2000).describe("The app's origin; a path adds a crawl start point"),
  name: DisplayName.describe('Identifies the app. Defaults to the URL').optional(),
  ...ConfigDomainSettings.shape,
  ...ConfigAppSettings.shape,
  schemaFiles: z
    .array(z.strictObject({ name: z.string().min(1).max(2000), sha256: z.string().regex(/^[0-9a-f]{64}$/) }))
    .max(20)
    .describe('The caller uploads those that the response lists as changes to POST /apps/{appId}/schemas')
    .optional(),
  effects: createEffectMapSchema(Effect).optional(),
  schedules: createScheduleListSchema(ConfigSchedule).optional(),
  suppressions: createSuppressionListSchema(ConfigSuppression).optional(),
});
export type AppConfig = z.infer<typeof AppConfig>;

export const FieldChange = z
  .object({ field: z.string(), from: z.unknown().optional(), to: z.unknown().optional() })
  .describe('A field that may hold a secret has neither `from` nor `to`');
export type FieldChange = z.infer<typeof FieldChange>;

export const ConfigChange = z.object({
  action: z.enum(['add', 'update', 'remove']),
  type: z.enum(['domain', 'credential', 'header', 'app', 'effect', 'schema', 'schedule', 'suppression']),
  name: z.string(),
  fields: z.array(FieldChange),
});
export type ConfigChange = z.infer<typeof ConfigChange>;

export const ApplyResult = z.object({
  dryRun: z.boolean(),
  changes: z.array(ConfigChange),
  warnings: z.array(z.string()),
  applicationId: Uuid.nullable().describe('Null in a dry run that would add the app'),
  domain: DomainView.pick({ id: true, url: true, verified: true, verification: true })
    .nullable()
    .describe('Null in a dry run that would add the domain'),
});
export type ApplyResult = z.infer<typeof ApplyResult>;

export const configRoutes = defineRoutes({
  apply: {
    method: 'post',
    path: '/config/apply',
    summary: 'Make an app, with its domain, schedules and suppressions, match a config file',
    // Also for a dry run, whose response shows whether a submitted secret equals the stored one.
    scope: 'write',
    body: AppConfig.extend({ dryRun: z.boolean().optional() }),
    response: ApplyResult,
  },
});
