import { parse } from 'csv-parse/sync';
import { expectSuccess } from '../../support/service.ts';

const FORMULAS = ['=HYPERLINK("http://example.com")', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1'];
const PLAIN_TEXTS = ['a,"b"\r\n=c', 'Größe 😀'];

export function defineIssueExportTests(fixture) {
  const readCsv = async (api, query = '') =>
    parse(await expectSuccess(api.get(`/issues?format=csv&${query}`)), { columns: true, bom: true });

  test('the CSV has the filtered issues, and no cell starts a formula', async () => {
    const tenant = await fixture.createTenant();
    const { api } = tenant;
    const [{ app }, member] = await Promise.all([tenant.createAppWithIssues(2), tenant.createUser('member')]);
    const patch = { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'VULN-1', assigneeId: member.id };
    const { id, url, dueAt } = await expectSuccess(api.patch('/issues/VULN-2', patch));
    for (const description of [...FORMULAS, ...PLAIN_TEXTS])
      await expectSuccess(api.post('/issues', { name: 'Manual', severity: 'low', description }));

    expect(await readCsv(api, 'status=closed')).toMatchObject([
      {
        ...{ id, url, dueAt, issueLabel: 'VULN-2', application: app.name, assignee: member.email },
        duplicateOf: 'VULN-1',
        cvss: '7.5',
        parameter: 'q',
        location: '',
      },
    ]);
    expect((await readCsv(api, 'severity=low')).map(({ description }) => description).reverse()).toEqual([
      ...FORMULAS.map((text) => `'${text}`),
      ...PLAIN_TEXTS,
    ]);
    const response = await fetch(`${fixture.baseUrl}/issues?format=csv&q=none`, {
      headers: { 'x-api-key': tenant.key },
    });
    expect(response.headers.get('content-disposition')).toBe('attachment; filename=issues.csv');
    expect(Buffer.from(await response.arrayBuffer()).toString()).toMatch(/^\ufeff"issueLabel",.*"url"\r\n$/);
  });

  test('a list of several batches has each issue once', async () => {
    const { api, workspace } = await fixture.createTenant();
    await fixture.core.db.raw(
      `insert into issues (workspace_id, number, fingerprint, check_id, flaw_class, name, title, description,
         remediation, severity, status, evidence, poc)
       select ?, n, n, '', '', '', '', '', '', 'low', 'open', '', '' from generate_series(1, 1000) n`,
      [workspace.id],
    );
    const expectedLabels = Array.from({ length: 1000 }, (_, index) => `VULN-${1000 - index}`);
    expect((await readCsv(api)).map(({ issueLabel }) => issueLabel)).toEqual(expectedLabels);
  });
}
