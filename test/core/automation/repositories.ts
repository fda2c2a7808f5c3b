import { buildAppFiles } from '../../support/repository-app.ts';
import { expectSuccess } from '../../support/service.ts';
import { FAKE_SOURCE_HOSTS } from '../../support/source-host-apis.ts';
import { createZip } from '../../support/zip.ts';
import { buildErrorMatcher } from './fixture.ts';

export function registerRepositoryTests(fixture) {
  test.each(Object.keys(FAKE_SOURCE_HOSTS))(
    '%s: connecting reads the details, keeps the token sealed and starts nothing',
    async (source) => {
      const [{ api, workspace }, remote] = await Promise.all([
        fixture.service.createTenant(),
        fixture.host.createRepository(undefined, source),
      ]);
      const { hookSecret, ...repository } = await expectSuccess(api.post('/repositories', remote.connection));
      const { repoId, name, url } = remote;
      expect(repository).toMatchObject({
        source,
        repoId,
        name,
        url,
        targetBranch: 'main',
        commitScans: false,
        pullRequestScans: 'off',
      });
      expect(await expectSuccess(api.get('/repositories'))).toEqual({ repositories: [repository] });

      const queryRows = (table) => fixture.service.core.db(table).where({ workspaceId: workspace.id });
      const stored = JSON.stringify([await queryRows('repositories'), await queryRows('auditLog')]);
      for (const secret of [remote.token, hookSecret]) expect(stored).not.toContain(secret);
      expect(await queryRows('discoveries')).toEqual([]);
    },
  );

  test('an invalid connection is rejected with its cause, and changes nothing', async () => {
    const { api, remote, repository } = await fixture.createProject();
    const other = await fixture.host.createRepository();
    const connectRepository = (fields) => api.post('/repositories', { ...other.connection, ...fields });
    expect(await connectRepository({ token: 'wrong' })).toMatchObject(
      buildErrorMatcher(400, 'rejected the repository.s token'),
    );
    expect(await connectRepository({ caCertificate: null })).toMatchObject(buildErrorMatcher(400, 'certificate'));
    expect(await connectRepository({ targetBranch: 'release' })).toMatchObject(
      buildErrorMatcher(400, 'no branch release'),
    );
    expect(await connectRepository({ url: `${fixture.host.origin}/acme/none` })).toMatchObject(
      buildErrorMatcher(400, 'not found'),
    );
    expect(await connectRepository({ pullRequestScans: 'preview' })).toMatchObject(
      buildErrorMatcher(400, 'previewUrl'),
    );
    expect(await connectRepository({ previewUrl: 'https://pr-{number}.example.org' })).toMatchObject(
      buildErrorMatcher(400, 'not a verified'),
    );
    expect(await connectRepository({ folder: '/' })).toMatchObject(buildErrorMatcher(400, 'folder'));
    expect(await connectRepository({ ...remote.connection, url: `${remote.url}.git/` })).toMatchObject(
      buildErrorMatcher(409, 'already'),
    );
    expect(await api.patch(`/repositories/${repository.id}`, { token: 'wrong' })).toMatchObject(
      buildErrorMatcher(400, 'token'),
    );

    await remote.git('branch', 'release');
    await expectSuccess(api.patch(`/repositories/${repository.id}`, { targetBranch: 'release' }));
    expect((await expectSuccess(api.get('/repositories'))).repositories).toMatchObject([{ targetBranch: 'release' }]);
  });

  test("another workspace can neither see a repository nor link to it, and disconnecting keeps the owner's app", async () => {
    const [{ api, repository, app }, otherTenant] = await Promise.all([
      fixture.createProject(),
      fixture.service.createTenant(),
    ]);
    const path = `/repositories/${repository.id}`;
    const responses = await Promise.all([
      otherTenant.api.get(path),
      otherTenant.api.patch(path, { scanForks: true }),
      otherTenant.api.delete(path),
      otherTenant.api.post(`${path}/rotate-secret`),
      otherTenant.api.post(`${path}/discoveries`),
      otherTenant.api.post('/apps', { name: 'App', description: 'Mine', repositoryId: repository.id }),
    ]);
    expect(responses.map(({ status }) => status)).toEqual(Array(6).fill(404));
    await expectSuccess(api.delete(path));
    expect(await expectSuccess(api.get(`/apps/${app.id}`))).toMatchObject({ repositoryId: null });
  });

  test('a zip is discovered from its source, dispatched with no commit, and replaced by its name', async () => {
    const { api, waitForRunEnd, createVerifiedDomain, workspace } = await fixture.service.createTenant();
    const uploadZip = async (bytes) =>
      api.call('POST', '/repositories/zip?name=shop', await bytes, { 'content-type': 'application/zip' });
    expect(await uploadZip(Buffer.from('not a zip'))).toMatchObject(buildErrorMatcher(400, 'The zip cannot be read'));
    const { id: repositoryId, source } = await expectSuccess(uploadZip(createZip({ 'README.md': 'Soon' })));
    expect(source).toBe('Zip');
    expect(await expectSuccess(uploadZip(createZip(buildAppFiles(['go']))))).toMatchObject({ id: repositoryId });
    expect(await fixture.service.core.db('archives').where({ workspaceId: workspace.id })).toHaveLength(1);
    expect(await api.post('/ci/dispatch', { repositoryId })).toMatchObject(buildErrorMatcher(422, 'reconnaissance'));

    const { id } = await expectSuccess(api.post(`/repositories/${repositoryId}/discoveries`));
    const discovery = await waitForRunEnd(`/discoveries/${id}`);
    expect(discovery).toMatchObject({ status: 'completed', endpointsFound: 1 });
    await expectSuccess(
      api.patch(`/apps/${discovery.applicationId}`, { domainId: (await createVerifiedDomain(fixture.siteUrl)).id }),
    );
    const range = { baseSha: 'a'.repeat(40), commitSha: 'b'.repeat(40) };
    expect(await api.post('/ci/dispatch', range)).toMatchObject(buildErrorMatcher(400, 'a zip has no commits'));
    const { scanId } = await expectSuccess(api.post('/ci/dispatch', { repositoryId }));
    expect(await waitForRunEnd(`/pentests/${scanId}`)).toMatchObject({ status: 'completed', scanType: 'whitebox' });
  });
}
