import { inviteMember } from '../../../core/identity/members/invitations.ts';
import { up as addKeyMembers } from '../../../core/platform/db/migrations/810_api_key_members.ts';
import { createRestClient, expectSuccess } from '../../support/service.ts';
import { createSignedInUser, extractLinkToken, generateEmail, TEST_USER_PASSWORD } from '../../support/users.ts';
import { createBrowserClient } from './browser.ts';

export function defineMemberTests(context) {
  async function createTeam(...roles) {
    const { service } = context;
    const tenant = await service.createTenant();
    const users = await Promise.all(roles.map((role) => createSignedInUser(service, tenant, role)));
    const redeemLink = (url, form = {}) =>
      createBrowserClient(service).post('/account/links/redeem', {
        token: extractLinkToken(url),
        name: 'New',
        password: TEST_USER_PASSWORD,
        ...form,
      });
    return { service, tenant, users, redeemLink };
  }

  test('a viewer reads, a member writes, and only an owner manages members', async () => {
    const { tenant, users } = await createTeam('owner', 'member', 'viewer');
    const collectStatuses = async (sendRequest) => {
      const responses = await Promise.all([...users, tenant].map(({ api }) => sendRequest(api)));
      return responses.map(({ status }) => status);
    };
    expect(await collectStatuses((api) => api.get('/members'))).toEqual([200, 200, 200, 200]);
    expect(await collectStatuses((api) => api.post('/apps', { name: 'A', description: 'B' }))).toEqual([
      201, 201, 403, 201,
    ]);
    expect(await collectStatuses((api) => api.post('/members/invitations', { email: generateEmail() }))).toEqual([
      201, 403, 403, 403,
    ]);
    expect(await collectStatuses((api) => api.post('/account/workspaces', { name: 'Own' }))).toEqual([
      201, 403, 403, 401,
    ]);

    const [owner, member, viewer] = users;
    expect((await member.api.delete(`/members/${viewer.id}`)).status).toBe(403);
    await expectSuccess(owner.api.patch(`/members/${member.id}`, { role: 'viewer' }));
    expect((await member.api.post('/apps', { name: 'A', description: 'B' })).status).toBe(403);
    await expectSuccess(viewer.api.delete(`/members/${viewer.id}`));
    expect((await viewer.api.get('/issues')).status).toBe(403);
  });

  test('an invitation is valid once for its email address, and not after it is replaced, revoked or expired', async () => {
    const { service, tenant, users, redeemLink } = await createTeam('owner');
    const createInvitation = (email) =>
      expectSuccess(users[0].api.post('/members/invitations', { email, role: 'viewer' }));
    const email = generateEmail();
    const [replaced, current] = [await createInvitation(email), await createInvitation(email)];
    const [revoked, expired] = [await createInvitation(generateEmail()), await createInvitation(generateEmail())];
    await expectSuccess(users[0].api.delete(`/members/invitations/${revoked.invitation.id}`));
    await service.core
      .db('accessLinks')
      .where({ id: expired.invitation.id })
      .update({ expiresAt: new Date(0) });
    expect((await expectSuccess(tenant.api.get('/members'))).invitations).toEqual([current.invitation]);

    const token = extractLinkToken(current.url);
    const preview = await expectSuccess(createBrowserClient(service).post('/account/links/preview', { token }));
    expect(preview).toEqual({
      kind: 'invitation',
      email,
      hasAccount: false,
      role: 'viewer',
      workspace: tenant.workspace,
    });
    expect((await users[0].api.post('/account/links/redeem', { token })).status).toBe(403);
    const joined = await expectSuccess(redeemLink(current.url, { email: generateEmail() }));
    expect(joined).toMatchObject({ user: { email }, workspaces: [{ ...tenant.workspace, role: 'viewer' }] });

    for (const { url } of [current, replaced, revoked, expired]) expect((await redeemLink(url)).status).toBe(410);
    expect((await users[0].api.post('/members/invitations', { email })).status).toBe(409);
  });

  test('inviting an existing user does not allow taking over their account', async () => {
    const [{ users, redeemLink }, other] = await Promise.all([createTeam('owner'), createTeam('member')]);
    const [guest] = other.users;
    const { url } = await expectSuccess(users[0].api.post('/members/invitations', { email: guest.email }));
    expect((await redeemLink(url, { password: 'chosen by the inviter' })).status).toBe(401);
    const { workspaces } = await expectSuccess(
      guest.api.post('/account/links/redeem', { token: extractLinkToken(url) }),
    );
    expect(workspaces).toHaveLength(2);
  });

  test('the last owner cannot leave, even when two owners leave concurrently', async () => {
    const { tenant, users } = await createTeam('owner', 'owner');
    const responses = await Promise.all(users.map(({ api, id }) => api.delete(`/members/${id}`)));
    expect(responses.map(({ status }) => status).sort()).toEqual([200, 409]);
    const lastOwner = users[responses.findIndex(({ status }) => status === 409)];
    expect((await lastOwner.api.patch(`/members/${lastOwner.id}`, { role: 'member' })).status).toBe(409);
    expect((await expectSuccess(tenant.api.get('/members'))).members).toMatchObject([
      { userId: lastOwner.id, role: 'owner' },
    ]);
  });

  test("a removed owner's invitations stop working, and another workspace's members are inaccessible", async () => {
    const [{ users, redeemLink }, other] = await Promise.all([createTeam('owner', 'owner'), createTeam('member')]);
    const { url } = await expectSuccess(
      users[1].api.post('/members/invitations', { email: generateEmail(), role: 'owner' }),
    );
    await expectSuccess(users[0].api.delete(`/members/${users[1].id}`));
    expect((await redeemLink(url)).status).toBe(410);
    expect((await users[0].api.delete(`/members/${other.users[0].id}`)).status).toBe(404);
  });

  test('a new workspace does not bypass credit metering', async () => {
    const { service, tenant, users } = await createTeam('owner');
    const queryWorkspaces = () => service.core.db('workspaces');
    await queryWorkspaces().where({ id: tenant.workspace.id }).update({ credits: 3 });
    const { id } = await expectSuccess(users[0].api.post('/account/workspaces', { name: 'Free' }));
    expect(await queryWorkspaces().where({ id }).first('credits')).toEqual({ credits: 0 });
  });

  async function createKey(api, name = 'Pipeline') {
    const key = await expectSuccess(api.post('/api-keys', { name }));
    return { ...key, api: createRestClient(context.service.baseUrl, { 'x-api-key': key.key }) };
  }
  const findListedKey = async ({ api }, key) =>
    (await expectSuccess(api.get('/api-keys'))).apiKeys.find(({ id }) => id === key.id);
  const getReadAndWriteStatuses = async ({ api }) => [
    (await api.get('/issues')).status,
    (await api.post('/api-keys', { name: 'Another' })).status,
  ];

  test("an API key, and each key that it created, follows its creator's role and ends with their membership", async () => {
    const { service, tenant, users } = await createTeam('owner', 'member');
    const [owner, member] = users;
    const key = await createKey(member.api);
    const childKey = await createKey(key.api);
    const createdBy = { id: member.id, email: member.email };
    expect(await findListedKey(tenant, key)).toMatchObject({ createdBy, lastUsedAt: expect.any(String) });
    expect(await findListedKey(tenant, childKey)).toMatchObject({ createdBy, lastUsedAt: null, suspended: false });
    const expectStatuses = async (expected) =>
      expect(await Promise.all([key, childKey].map(getReadAndWriteStatuses))).toEqual([expected, expected]);

    await expectSuccess(owner.api.patch(`/members/${member.id}`, { role: 'viewer' }));
    await expectStatuses([200, 403]);
    expect((await findListedKey(tenant, key)).effectiveScopes).toEqual(['read', 'knowledge:read']);
    await expectSuccess(owner.api.patch(`/members/${member.id}`, { role: 'member' }));
    await expectStatuses([200, 201]);
    await expectSuccess(owner.api.delete(`/members/${member.id}`));
    await expectStatuses([401, 401]);
    expect(await findListedKey(tenant, key)).toMatchObject({ createdBy, suspended: true, effectiveScopes: [] });

    const { url } = await inviteMember(service.core, tenant.actor, { email: member.email, role: 'member' });
    await expectSuccess(member.api.post('/account/links/redeem', { token: extractLinkToken(url) }));
    await expectStatuses([401, 401]);
  });

  test('only an owner adopts an API key, before or after its creator leaves', async () => {
    const { tenant, users } = await createTeam('owner', 'owner', 'member', 'viewer');
    const [owner, secondOwner, member, viewer] = users;
    const keys = [await createKey(member.api), await createKey(member.api)];
    const adoptKey = ({ api }, key) => api.post(`/api-keys/${key.id}/adopt`);
    for (const caller of [member, viewer, tenant]) expect((await adoptKey(caller, keys[0])).status).toBe(403);

    await expectSuccess(adoptKey(owner, keys[0]));
    await expectSuccess(member.api.delete(`/members/${member.id}`));
    expect(await expectSuccess(adoptKey(owner, keys[1]))).toMatchObject({
      createdBy: { id: member.id },
      adoptedBy: { id: owner.id },
      suspended: false,
    });
    for (const key of keys) expect(await getReadAndWriteStatuses(key)).toEqual([200, 201]);
    expect((await expectSuccess(tenant.api.get('/audit-log?action=api-key.adopted'))).entries).toHaveLength(2);
    await expectSuccess(secondOwner.api.delete(`/members/${owner.id}`));
    for (const key of keys) expect(await getReadAndWriteStatuses(key)).toEqual([401, 401]);
  });

  test('the migration binds existing API keys to the creators that the audit log names', async () => {
    const { service, tenant, users } = await createTeam('owner', 'member');
    const [owner, member] = users;
    const memberKey = await createKey(member.api);
    const keys = [await createKey(owner.api), memberKey, await createKey(memberKey.api), await createKey(tenant.api)];
    await expectSuccess(owner.api.delete(`/members/${member.id}`));
    await service.core.db.transaction(async (trx) => {
      await trx.raw('alter table api_keys drop created_by, drop adopted_by, drop membership_id, drop last_used_at');
      await addKeyMembers(trx);
    });
    expect(await Promise.all(keys.map((key) => findListedKey(tenant, key)))).toMatchObject([
      { createdBy: { id: owner.id }, suspended: false },
      { createdBy: { id: member.id }, suspended: true },
      { createdBy: { id: member.id }, suspended: true },
      { createdBy: null, suspended: false },
    ]);
  });
}
