import { createSeededTenant } from './fixtures.ts';
import { ALL_ROUTES, buildValidRequest, getSchemaFieldNames, sendRouteRequest, setRequestField } from './requests.ts';

/** Matches a search for "sample", the query that generated requests use. */
const MARKER = 'sample-of-the-other-tenant';

/** Tables that background processing modifies. */
const VOLATILE_TABLES = ['outbox'];

export function defineIsolationTests(fixture) {
  let otherTenant;
  let caller;
  let foreignIds;
  let queryOtherTenantRows;
  let snapshot;

  beforeAll(async () => {
    [otherTenant, caller] = await Promise.all([
      createSeededTenant(fixture, MARKER),
      createSeededTenant(fixture, 'own'),
    ]);
    foreignIds = [otherTenant.workspace.id, ...Object.values(otherTenant.ids)];
    const { db } = fixture.core;
    const tables = await db('pg_tables')
      .where({ schemaname: 'public' })
      .whereNotIn('tablename', VOLATILE_TABLES)
      .pluck('tablename');
    const allRowsSql = tables
      .map((table) => `select '${table} ' || tbl::text as line from "${table}" tbl`)
      .join(' union all ');
    // This also matches any row of the caller's that references one of the other tenant's ids.
    queryOtherTenantRows = async () =>
      (await db.raw(`select line from (${allRowsSql}) lines where line ~ ? order by 1`, [foreignIds.join('|')])).rows;
    snapshot = await queryOtherTenantRows();
  });

  /** Builds requests that put one of the other tenant's ids in each field that accepts an id. */
  function buildForeignIdRequests(route, request) {
    return ['query', 'body'].flatMap((part) =>
      getSchemaFieldNames(route[part]).flatMap((field) => {
        const acceptsValue = (value) => route[part].safeParse({ ...request[part], [field]: value }).success;
        const wrapId = [(id) => id, (id) => [id]].find(
          (wrapper) => acceptsValue(wrapper(foreignIds[0])) && !acceptsValue(wrapper('word')),
        );
        return wrapId ? foreignIds.map((id) => setRequestField(request, part, field, wrapId(id))) : [];
      }),
    );
  }

  test.each(ALL_ROUTES)("$title neither returns nor modifies another workspace's data", async (route) => {
    const api = caller.getClientForRoute(route);
    const ownRequest = buildValidRequest(route, caller);
    const foreignRequest = buildValidRequest(route, otherTenant);
    const paramNames = Object.keys(ownRequest.params);
    const mixedRequests =
      paramNames.length > 1
        ? paramNames.map((name) => setRequestField(ownRequest, 'params', name, foreignRequest.params[name]))
        : [];
    for (const request of paramNames.length ? [foreignRequest, ...mixedRequests] : []) {
      const { status, body } = await sendRouteRequest(api, route, request);
      expect({ status, body }).toEqual({ status: 404, body: { error: expect.not.stringContaining(MARKER) } });
    }

    const sendAndAssertNoLeak = async (request) => {
      const response = await sendRouteRequest(api, route, request);
      const [requestText, responseText] = [JSON.stringify(request), JSON.stringify(response.body)];
      expect(
        [MARKER, ...foreignIds].filter((secret) => responseText.includes(secret) && !requestText.includes(secret)),
      ).toEqual([]);
      return response;
    };
    await Promise.all(buildForeignIdRequests(route, ownRequest).map(sendAndAssertNoLeak));
    // Control request: shows that the 404 above was caused only by the workspace mismatch.
    const { status } = await sendAndAssertNoLeak(ownRequest);
    if (paramNames.length) expect([401, 403, 404, 500]).not.toContain(status);
    if (route.method === 'get') return;
    const expected = snapshot;
    snapshot = await queryOtherTenantRows();
    expect(snapshot).toEqual(expected);
  });
}
