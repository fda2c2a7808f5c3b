import { randomInt, randomUUID } from 'node:crypto';
import { upsertIssue } from '../../core/issues/occurrences.ts';

/** Creates one issue for each element of `columnOverrides`, as a completed run would. */
export function createTestIssues({ core }, { workspace }, columnOverrides: object[]) {
  const workspaceId = workspace.id;
  return core.db.transaction(async (trx) => {
    const run = { workspaceId, number: -randomInt(1, 1e9), status: 'completed', scanLevel: 'full', launchKey: '' };
    const [{ id: pentestId }] = await trx('pentests')
      .insert({ ...run, fixedScope: true, charged: false, maxDurationSeconds: 60 })
      .returning('id');
    const issues = [];
    for (const {
      evidence = 'A quote gives a database error',
      poc = 'curl https://shop.example',
      ...columns
    } of columnOverrides) {
      const defaultTexts = { name: 'SQL injection in q', description: 'The input is run.', remediation: 'Bind it.' };
      const first = {
        fingerprint: randomUUID(),
        flawClass: 'sqli',
        severity: 'high',
        status: 'open',
        ...defaultTexts,
        ...columns,
      };
      const latest = { checkId: 'sql-injection', evidence, poc, observations: [] };
      issues.push(await upsertIssue(core, trx, { workspaceId, pentestId }, { first, latest }));
    }
    return issues;
  });
}
