import type { ConfigChange, ConfigSuppression } from '../../../contracts/rest/config.ts';
import type { SuppressionMatcher } from '../../../contracts/rest/knowledge.ts';
import type { App } from '../../inventory/apps/model.ts';
import { createKnowledge, updateKnowledge } from '../../issues/knowledge/knowledge.ts';
import { Knowledge } from '../../issues/knowledge/model.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { describeChange } from './changes.ts';

const formatMatcher = ({ name, cwes, checkIds, paths }: SuppressionMatcher) =>
  name ?? `${[...cwes, ...checkIds].join(', ')} on ${paths.join(', ')}`;

const isInEffect = ({ status, category }: Knowledge) => status === 'active' && category === 'false_positive_pattern';

/**
 * Stores `suppressions` as false-positive patterns that apply to `app` only, and archives the app's other patterns that
 * came from a config file.
 */
export async function applySuppressions(core: Core, actor: Actor, app: App, suppressions: ConfigSuppression[] = []) {
  const provenance = { source: 'config', applicationId: app.id };
  const entries = await Knowledge.forWorkspace(core.db, app.workspaceId).where(provenance).orderBy('position');
  const entriesByName = new Map(entries.map((entry) => [formatMatcher(entry.getMatcher()), entry]));
  const obsoleteEntries = new Set(entries.filter(isInEffect));
  const changes: ConfigChange[] = [];
  const warnings: string[] = [];

  for (const { checkId, path, reason, ...suppression } of suppressions) {
    const matcher = { paths: [path], cwes: [], checkIds: [checkId], name: null };
    const name = formatMatcher(matcher);
    const expiresAt = suppression.expiresAt ? new Date(suppression.expiresAt).toISOString() : null;
    if (expiresAt && Date.parse(expiresAt) <= Date.now())
      warnings.push(`The suppression of ${name} expired at ${expiresAt}, and hides nothing`);

    const entry = entriesByName.get(name);
    if (entry) obsoleteEntries.delete(entry);
    const before = entry && isInEffect(entry) ? { reason: entry.title, expiresAt: entry.expiresAt } : undefined;
    const change = describeChange({ type: 'suppression', name }, before, { reason, expiresAt });
    if (change.length === 0) continue;
    changes.push(...change);
    const content = `From the config file of the app "${app.name}", and for that app only. Change it in the file.`;
    const fields = { title: reason, content, category: 'false_positive_pattern' as const, matcher, expiresAt };
    if (entry) await updateKnowledge(core, actor, entry.id, { ...fields, status: 'active' });
    else await createKnowledge(core, actor, { ...fields, ...provenance });
  }
  for (const entry of obsoleteEntries) {
    changes.push(...describeChange({ type: 'suppression', name: formatMatcher(entry.getMatcher()) }, entry, undefined));
    await updateKnowledge(core, actor, entry.id, { status: 'archived' });
  }
  return { changes, warnings };
}
