import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { AppConfig } from '../../contracts/rest/config.ts';
import { MAX_SCHEMA_BYTES } from '../../contracts/rest/endpoints.ts';
import { parseTargetUrl } from '../../core/inventory/domains/origin.ts';
import { readSchema } from '../../core/jobs.ts';
import { describeZodIssue, formatZodError, getErrorMessage } from '../../lib/errors.ts';
import { isUrl, readConfigFile } from '../config-file.ts';

/** Parses the file as the service will, so that an unreadable schema is reported before anything changes. */
async function readSchemaFile(path: string, origin: string): Promise<Buffer> {
  const file = await readFile(path);
  if (file.length > MAX_SCHEMA_BYTES) throw new Error(`${path} is larger than ${MAX_SCHEMA_BYTES} bytes`);
  const schema = await readSchema({ file, origin });
  if ('problem' in schema) throw new Error(`${path}: ${schema.problem}`);
  return file;
}

/** Reads and validates `configPath` and the schema files that it names. `schemaContents` is keyed by relative path. */
export async function readApplyRequest(configPath: string) {
  const { $schema: _, source, schemas, ...settings } = await readConfigFile(configPath);
  try {
    if (!settings.url) throw new Error('url: is required, such as https://staging.example.com');
    const { origin } = parseTargetUrl(settings.url);
    const schemaContents = new Map<string, Buffer>();
    for (const path of schemas?.filter((schema) => !isUrl(schema)) ?? [])
      schemaContents.set(relative(dirname(configPath), path), await readSchemaFile(path, origin));
    const parsed = AppConfig.safeParse(
      {
        ...settings,
        schemaUrls: schemas?.some(isUrl) ? schemas.filter(isUrl) : undefined,
        schemaFiles: [...schemaContents].map(([name, content]) => ({ name, sha256: hash('sha256', content) })),
      },
      { error: describeZodIssue },
    );
    if (parsed.error) throw new Error(formatZodError(parsed.error));
    const warnings = source ? ['source is only for assay scan; connect a repository to the app instead'] : [];
    return { config: parsed.data, schemaContents, warnings };
  } catch (error) {
    throw new Error(`Cannot use ${configPath}: ${getErrorMessage(error)}`);
  }
}
