import { hash } from 'node:crypto';
import type { Knex } from 'knex';

// The key of a form used to list its field names if it had a sibling: `POST /me#action=details,mail`. It now holds only
// the selector, `POST /me#action=details`, and forms with one key are templates of one endpoint. The functions here are
// copies, so that this migration does not change with the application's code.

interface EndpointRow {
  id: string;
  recipe: { overwrites?: true; alternatives?: unknown[] };
  custom_objectives: string[];
  description: string;
  auth_details: string | null;
  business_logic: string | null;
  threat_model: string | null;
  excluded_from_scan: boolean;
  owner_effect: string | null;
}

const computeHash = (parts: unknown[]) => hash('sha256', JSON.stringify(parts), 'base64url');
const computeShape = (origin: string, method: string, path: string) =>
  computeHash([origin, method, path.replace(/\{[^{}/]+\}/g, '{}')]);

function toKeyPath(path: string): string {
  const [template = '', selector = ''] = path.split(/#(.*)/s);
  if (/^(query|mutation|subscription)\.[^=,]*$/.test(selector)) return path;
  const pairs = selector.split(/[&,]/).filter((part) => part.includes('='));
  return pairs.length > 0 ? `${template}#${pairs.join('&')}` : template;
}

/** Moves `row` into the endpoint `target`, with what users wrote about it. */
async function mergeEndpoint(db: Knex, row: EndpointRow, target: EndpointRow) {
  const joinTexts = (column: 'description' | 'auth_details' | 'business_logic' | 'threat_model') =>
    [...new Set([target[column], row[column]].filter(Boolean))].join('\n\n') || null;
  await db('endpoints')
    .where({ id: target.id })
    .update({
      recipe: JSON.stringify({
        ...target.recipe,
        ...(row.recipe.overwrites && { overwrites: true }),
        alternatives: [...(target.recipe.alternatives ?? []), row.recipe],
      }),
      custom_objectives: JSON.stringify([...new Set([...target.custom_objectives, ...row.custom_objectives])]),
      description: joinTexts('description') ?? '',
      auth_details: joinTexts('auth_details'),
      business_logic: joinTexts('business_logic'),
      threat_model: joinTexts('threat_model'),
    });
  for (const table of ['issues', 'knowledge'])
    await db(table).where({ endpoint_id: row.id }).update({ endpoint_id: target.id });
  await db('endpoints').where({ id: row.id }).delete();
}

async function migrateEndpoints(db: Knex) {
  const rows = await db('endpoints').whereLike('path', '/%#%').whereNot({ method: 'GET' }).orderBy('position');
  // The gateway matches these by their fields, so a rule for one form stays a rule for that form alone.
  const hasOwnerRule = (row: EndpointRow) => row.excluded_from_scan || row.owner_effect !== null;
  for (const row of rows) {
    const path = toKeyPath(row.path);
    if (path === row.path || hasOwnerRule(row)) continue;
    const shape = computeShape(row.origin, row.method, path);
    const target = await db('endpoints').where({ application_id: row.application_id, shape }).first();
    if (!target) await db('endpoints').where({ id: row.id }).update({ path, shape });
    else if (!hasOwnerRule(target) && !row.has_manual_location) await mergeEndpoint(db, row, target);
  }
}

async function migrateFingerprints(db: Knex) {
  // Where two issues now have one fingerprint, later runs update the unresolved one, or else the older one.
  const issues = await db('issues').whereLike('path', '/%#%').orderByRaw('closed_at is not null, number');
  for (const { id, workspace_id, application_id, origin, method, path, input, flaw_class, fingerprint } of issues) {
    const names = [...path.split('#')[0].matchAll(/\{([^{}/]+)\}/g)].map((match) => match[1]);
    const name = input?.position === 'path' && names.includes(input.name) ? names.indexOf(input.name) : input?.name;
    const computeFingerprint = (storedOrigin: string, keyPath: string) =>
      computeHash([application_id, computeShape(storedOrigin, method, keyPath), input?.position, name, flaw_class]);
    // The app's primary origin is stored as ''. A manual issue or a source finding matches neither.
    const storedOrigin = ['', origin].find((candidate) => computeFingerprint(candidate, path) === fingerprint);
    if (storedOrigin === undefined || toKeyPath(path) === path) continue;
    const newFingerprint = computeFingerprint(storedOrigin, toKeyPath(path));
    if (!(await db('issues').where({ workspace_id, fingerprint: newFingerprint }).first('id')))
      await db('issues').where({ id }).update({ fingerprint: newFingerprint });
  }
}

export async function up(db: Knex) {
  await migrateEndpoints(db);
  await migrateFingerprints(db);
}
