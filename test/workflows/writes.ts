import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { MAX_SCOPE_AGE_MS } from '../../core/inventory/scope-watcher.ts';
import { launchPentest } from '../../core/scans/pentests/launch.ts';
import { openWriteStore } from '../../core/scans/writes/store.ts';
import { describeWrites } from '../../core/scans/writes/writes.ts';
import { createMasker } from '../../policy/mask.ts';
import { startNotesApi } from '../support/notes-api.ts';
import { expectSuccess } from '../support/service.ts';
import { waitUntil } from '../support/wait.ts';

export function expectAllRemoved(site, writes) {
  expect(site.listNoteIds()).toEqual([1]);
  expect(writes).toMatchObject({ removed: writes.created, leftBehind: [], modified: [] });
  expect(writes.created).toBeGreaterThan(0);
}

/** Returns `startStalledRun`, for a test that kills the worker. */
export function defineWriteTests(getService) {
  const sites = [];
  afterAll(() => {
    for (const { close } of sites) close();
  });

  async function createNotesApp(environment = 'staging') {
    const site = await startNotesApi();
    sites.push(site);
    const tenant = await getService().createTenant();
    const { api } = tenant;
    const { app, domain } = await tenant.createTestableApp({
      url: site.origin,
      domain: { environment },
      endpoints: [],
    });
    await expectSuccess(api.post(`/apps/${app.id}/schemas`, site.schema));
    const { endpoints } = await expectSuccess(api.get(`/apps/${app.id}/endpoints`));
    const getEndpointId = (name) => endpoints.find(({ method, endpoint }) => `${method} ${endpoint}` === name).id;
    /** Launches a pentest of the endpoints `names`, and returns its path. */
    async function launchRun(names = ['GET /notes', 'POST /notes'], options = {}) {
      const request = { endpointIds: names.map(getEndpointId) };
      return `/pentests/${(await launchPentest(getService().core, tenant.actor, request, options)).scanId}`;
    }
    return { ...tenant, site, app, domain, getEndpointId, launchRun };
  }

  /** Starts a run on staging that has created a note, and is stalled until `release` is called. */
  async function startStalledRun(options = {}) {
    const fixture = await createNotesApp();
    const { stalled, release } = fixture.site.stallAfterCreation();
    const path = await fixture.launchRun(undefined, options);
    await stalled;
    return { ...fixture, path, release };
  }

  // Concurrent, because these tests mostly wait for a timer.
  describe('writes', () => {
    test.concurrent('a cancelled run ends only after its clean-up, which runs past the deadline', async () => {
      const { site, api, path, release, workspace } = await startStalledRun();
      await getService().core.db('pentests').where({ workspaceId: workspace.id }).update({ maxDurationSeconds: 0 });
      const { status, phase } = await expectSuccess(api.post(`${path}/cancel`));
      expect([status, phase]).toEqual(['running', 'clean-up']);
      release();
      const run = await waitUntil(async () => {
        const detail = await expectSuccess(api.get(path));
        return detail.status === 'cancelled' && detail;
      });
      expectAllRemoved(site, run.writes);
    });

    test.concurrent('a later sandbox gets the unmasked resources, the owner the masked ones, and a removal is final', async () => {
      const { core } = getService();
      const ref = { workspaceId: (await getService().createTenant()).workspace.id, runId: randomUUID() };
      const masker = createMasker();
      masker.add(['s3cret-token-value']);
      const options = { ...ref, applicationId: randomUUID(), previewUrl: null, masker };
      const [kept, removed, discarded] = ['1', '2', '3'].map((id) => ({
        id: randomUUID(),
        request: 'POST https://shop.test/notes?key=s3cret-token-value',
        role: 'alice',
        status: 'created',
        marker: null,
        url: `https://shop.test/notes/${id}\0`,
        ids: [id],
        ownershipKeys: [],
        parentId: null,
        listUrls: [],
      }));
      const store = await openWriteStore(core, options);
      for (const resource of [kept, { ...removed, status: 'removed' }, removed, discarded]) {
        store.countAcceptedWrite();
        await store.saveResource(resource);
      }
      await store.discardResource(discarded.id);
      await store.flush();

      expect((await openWriteStore(core, options)).resources).toEqual([kept]);
      expect(await describeWrites(core.db, ref)).toMatchObject({
        accepted: 4,
        created: 2,
        removed: 1,
        leftBehind: [{ ids: ['1'] }],
      });
      expect(JSON.stringify(await core.db('createdResources').where(ref))).not.toContain('s3cret');
    });

    test.concurrent('a run on disposable sends reads, then other writes, then deletes, and reports all that it left', async () => {
      const { site, api, launchRun, waitForRunEnd } = await createNotesApp('disposable');
      const path = await launchRun(['DELETE /notes/{id}', 'POST /notes', 'GET /notes']);
      const { writes } = await waitForRunEnd(path);
      const targets = await expectSuccess(api.get(`${path}/targets`));
      const [read, create, remove] = ['GET', 'POST', 'DELETE'].map((name) =>
        targets.find(({ method }) => method === name),
      );
      const timestamps = [read.completedAt, create.startedAt, create.completedAt, remove.startedAt];
      expect(timestamps).toEqual(timestamps.toSorted());

      expect(writes.accepted).toBeGreaterThanOrEqual(site.getCreatedCount());
      expect(writes.created).toBe(site.getCreatedCount());
      expect(writes.leftBehind.map(({ ids }) => Number(ids[0])).sort()).toEqual(
        site
          .listNoteIds()
          .filter((id) => id !== 1)
          .sort(),
      );
      expect(writes.leftBehind[0]).toMatchObject({
        request: expect.stringMatching(/^POST .*\/notes$/),
        role: null,
        reason: expect.stringContaining('disposable'),
      });
      expect((await expectSuccess(api.get(`${path}/report?format=json`))).leftBehind).toEqual(writes.leftBehind);
    });

    test.concurrent('a pentest and a retest remove what they created', async () => {
      const { site, api, launchRun, waitForRunEnd } = await createNotesApp();
      site.isVulnerable = true;
      const { status, writes } = await waitForRunEnd(await launchRun());
      expectAllRemoved(site, writes);
      expect([status, writes.created]).toEqual(['completed', site.getCreatedCount()]);
      expect(writes.accepted).toBeGreaterThanOrEqual(2 * writes.created);

      const issue = (await expectSuccess(api.get('/issues'))).find(({ title }) => /SQL/.test(title));
      await expectSuccess(api.post(`/issues/${issue.id}/retest`));
      const retest = await waitUntil(async () =>
        (await expectSuccess(api.get(`/issues/${issue.id}/retests`))).find(
          ({ completedAt, writes }) => completedAt && writes.leftBehind.length === 0,
        ),
      );
      expectAllRemoved(site, retest.writes);
    });

    test.concurrent.each([
      [
        'a switch to production',
        ({ api, domain }) => api.patch(`/domains/${domain.id}`, { environment: 'production' }),
      ],
      ['disallowedActions', ({ api, app }) => api.patch(`/apps/${app.id}`, { disallowedActions: 'Never call POST' })],
      [
        'an exclusion',
        ({ api, getEndpointId }) => api.patch(`/endpoints/${getEndpointId('POST /notes')}`, { excludedFromScan: true }),
      ],
      [
        'an effect',
        ({ api, getEndpointId }) => api.patch(`/endpoints/${getEndpointId('POST /notes')}`, { effect: 'unknown' }),
      ],
    ])('a running pentest obeys %s', async (_name, changeScope) => {
      const run = await startStalledRun();
      await expectSuccess(changeScope(run));
      await delay(MAX_SCOPE_AGE_MS);
      run.site.received.length = 0;
      run.release();
      await run.waitForRunEnd(run.path);
      expect(run.site.listWrites().filter((line) => line.startsWith('POST'))).toEqual([]);
    });

    test.concurrent.each([
      [
        'its domain is paused',
        /turned off/,
        ({ api, domain }) => api.patch(`/domains/${domain.id}`, { pentestEnabled: false }),
      ],
      ['its domain is deleted', /domain .* was deleted/, ({ api, domain }) => api.delete(`/domains/${domain.id}`)],
      ['its app is deleted', /"App" was deleted/, ({ api, app }) => api.delete(`/apps/${app.id}`)],
    ])('a running pentest ends when %s, and reports what it could not remove', async (_name, reason, revokeScope) => {
      const run = await startStalledRun();
      await expectSuccess(revokeScope(run));
      const { status, errorMessage, writes } = await run.waitForRunEnd(run.path);
      expect([status, errorMessage]).toEqual(['failed', expect.stringMatching(reason)]);
      expect(writes.leftBehind).toContainEqual(
        expect.objectContaining({
          ids: expect.arrayContaining(['2']),
          reason: expect.stringContaining('clean-up failed'),
        }),
      );
    });
  });

  return { startStalledRun };
}
