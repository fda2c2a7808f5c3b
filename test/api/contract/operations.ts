import { workspaceScopedRoutes } from '../../../api/routes/index.ts';
import { runAssay } from '../../support/assay-process.ts';
import { expectSuccess } from '../../support/service.ts';

export function defineOperationTests(fixture) {
  test('the audit log has each change with its actor, and no secret', async () => {
    const { api, createTestableApp } = await fixture.createTenant();
    const credentials = [{ role: 'user', type: 'bearer', token: 'a-secret-token' }];
    const { domain, app, endpoints } = await createTestableApp({ domain: { credentials } });
    await expectSuccess(
      api.patch(`/domains/${domain.id}`, { environment: 'staging', headers: { 'x-pass': 'a-secret-header' } }),
    );
    await expectSuccess(api.patch(`/apps/${app.id}`, { allowedActions: ['POST /pay'] }));
    await expectSuccess(api.patch(`/endpoints/${endpoints[0].id}`, { description: 'New' }));
    await expectSuccess(api.post(`/pentests/${(await expectSuccess(api.post('/pentests'))).scanId}/cancel`));
    for (const path of [`endpoints/${endpoints[0].id}`, `apps/${app.id}`, `domains/${domain.id}`])
      await expectSuccess(api.delete(`/${path}`));

    const { entries } = await expectSuccess(api.get('/audit-log'));
    expect(entries.map(({ action }) => action).reverse()).toEqual([
      ...['domain.created', 'domain.verified', 'app.created', 'endpoint.created'],
      ...['domain.updated', 'app.updated', 'endpoint.updated', 'pentest.launched', 'pentest.cancelled'],
      ...['endpoint.deleted', 'app.deleted', 'domain.deleted'],
    ]);
    expect(new Set(entries.map(({ actor }) => `${actor.kind} ${actor.name}`))).toEqual(new Set(['api-key Test']));
    expect(JSON.stringify(entries)).not.toContain('a-secret');
    expect(await expectSuccess(api.get(`/audit-log?subjectId=${app.id}&limit=1&offset=1`))).toMatchObject({
      entries: [
        { subject: { name: 'App' }, details: { changes: { allowedActions: { from: [], to: ['POST /pay'] } } } },
      ],
      hasMore: true,
    });
  });

  test('the operator grants a workspace credits and a private CIDR range', async () => {
    const { api, workspace } = await fixture.createTenant();
    const [creditsResult, allowResult, invalidCidrResult] = await Promise.all([
      runAssay(['credits', workspace.slug, '--add', '7', '--json'], fixture.env),
      runAssay(['workspace', 'allow', workspace.id, '127.0.0.0/24', '--json'], fixture.env),
      runAssay(['workspace', 'allow', workspace.slug, '127.0.1.0/24', 'intranet'], fixture.env),
    ]);
    expect([JSON.parse(creditsResult.stdout), await expectSuccess(api.get('/credits'))]).toEqual(
      Array(2).fill({ metered: true, balance: 7 }),
    );
    expect(JSON.parse(allowResult.stdout)).toEqual({ allowedCidrs: ['127.0.0.0/24'] });
    expect(invalidCidrResult).toMatchObject({ code: 2, stderr: expect.stringContaining('"intranet" is not a range') });
    expect((await expectSuccess(api.get('/audit-log'))).entries).toMatchObject(
      Array(2).fill({ actor: { name: 'Operator' } }),
    );
  });

  test('the OpenAPI document has every route, and the reference loads only from this service', async () => {
    const { openapi, paths } = await (await fetch(`${fixture.baseUrl}/openapi.json`)).json();
    expect(openapi).toBe('3.1.0');
    expect(workspaceScopedRoutes.filter(({ method, path }) => !paths[path.replace(/:(\w+)/g, '{$1}')][method])).toEqual(
      [],
    );
    const ids = Object.values(paths).flatMap((methods) => Object.values(methods).map(({ operationId }) => operationId));
    expect(new Set(ids).size).toBe(ids.length);
    const getParameterSchemas = (path) =>
      Object.fromEntries(paths[path].get.parameters.map(({ name, schema }) => [name, schema]));
    expect(getParameterSchemas('/notifications')).toMatchObject({
      limit: { type: 'integer', default: 50 },
      unread: { type: 'boolean' },
    });
    expect(getParameterSchemas('/search/issues').severity).toMatchObject({
      items: { enum: expect.arrayContaining(['high']) },
    });

    const html = await (await fetch(`${fixture.baseUrl}/docs`)).text();
    const assetUrls = [...html.matchAll(/(?:src|href)="(?!data:)([^"]+)"/g)].map(([, path]) => fixture.origin + path);
    expect(await Promise.all(assetUrls.map(async (url) => (await fetch(url, { method: 'HEAD' })).status))).toEqual([
      200, 200, 200,
    ]);
  });
}
