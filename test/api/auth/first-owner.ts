import { createOwnershipLink, createSetupLink } from '../../../core/identity/accounts/operator-links.ts';
import { runAssay, startAssay } from '../../support/assay-process.ts';
import { expectSuccess, startService } from '../../support/service.ts';
import { extractLinkToken, generateEmail, TEST_USER_PASSWORD } from '../../support/users.ts';
import { createBrowserClient } from './browser.ts';

/** These tests need a service without users, and run in order. */
export function defineFirstOwnerTests() {
  let email: string;
  const context = { service: undefined };
  beforeAll(async () => {
    context.service = await startService();
  });
  afterAll(() => context.service?.close());

  test('startup prints a link that creates exactly one owner, who owns the existing workspaces', async () => {
    const { service } = context;
    const { workspace } = await service.createTenant('Made by a command');
    const apiProcess = startAssay(['api'], service.env);
    const [printedLink] = await apiProcess
      .waitForOutput(/http\S+\/setup#token=\S+(?=\n)/)
      .finally(() => apiProcess.stop());
    const demoLink = await createOwnershipLink(service.core, workspace.id, '/w/demo/pentests/1');
    expect(demoLink).toContain(`${service.origin}/setup?next=%2Fw%2Fdemo%2Fpentests%2F1#token=`);

    const clients = [createBrowserClient(service), createBrowserClient(service)];
    expect(await expectSuccess(clients[0].get('/account'))).toMatchObject({ user: null, setupNeeded: true });
    const buildForm = (link, password = TEST_USER_PASSWORD) => ({
      token: extractLinkToken(link),
      name: 'Owner',
      email: generateEmail(),
      password,
    });
    const weakPasswordResponse = await clients[0].post('/account/links/redeem', buildForm(printedLink, 'short'));
    expect(weakPasswordResponse).toMatchObject({
      status: 400,
      body: { error: 'password: must have at least 12 characters' },
    });

    const responses = await Promise.all(
      [printedLink, demoLink].map((link, index) => clients[index].post('/account/links/redeem', buildForm(link))),
    );
    expect(responses.map(({ status }) => status).sort()).toEqual([200, 410]);
    const account = await expectSuccess(clients[responses.findIndex(({ status }) => status === 200)].get('/account'));
    expect(account.workspaces).toEqual([{ ...workspace, role: 'owner' }]);
    expect(account.user).toMatchObject({ hasPassword: true, hasSso: false });
    email = account.user.email;

    expect((await createBrowserClient(service).post('/account/links/redeem', buildForm(printedLink))).status).toBe(410);
    expect(await createSetupLink(service.core)).toBeUndefined();
    expect(await createOwnershipLink(service.core, workspace.id)).toBeUndefined();
  });

  test('a workspace that the CLI creates later is claimed through its link', async () => {
    const { service } = context;
    const { stdout } = await runAssay(['workspace', 'create', 'Later'], service.env);
    const token = extractLinkToken(/http\S+\/invite#\S+/.exec(stdout)[0]);
    const owner = createBrowserClient(service);
    const wrongPasswordResponse = await owner.post('/account/links/redeem', {
      token,
      email,
      password: 'not the password',
    });
    expect(wrongPasswordResponse.status).toBe(401);
    const { workspaces } = await expectSuccess(
      owner.post('/account/links/redeem', { token, email, password: TEST_USER_PASSWORD }),
    );
    expect(workspaces).toContainEqual(expect.objectContaining({ slug: 'later', role: 'owner' }));
  });

  test('the operator invites to a workspace by its slug, and lists the accounts', async () => {
    const { service } = context;
    const runUserCommand = (...args) => runAssay(['user', ...args], service.env);
    const [inviteResult, unknownSlugResult, listResult] = await Promise.all([
      runUserCommand('invite', 'later', '--role', 'Viewer'),
      runUserCommand('invite', 'nowhere'),
      runUserCommand('list'),
    ]);
    const preview = await expectSuccess(
      createBrowserClient(service).post('/account/links/preview', {
        token: extractLinkToken(inviteResult.stdout.trim()),
      }),
    );
    expect(preview).toMatchObject({ role: 'viewer', email: null, workspace: { slug: 'later' } });
    expect(unknownSlugResult).toMatchObject({ code: 2, stderr: expect.stringContaining('nowhere') });
    expect(listResult.stdout).toBe(`${email}\tOwner\towner of made-by-a-command, owner of later\n`);
  });

  test("the operator resets a locked-out owner's password, which revokes their old sessions", async () => {
    const { service } = context;
    const [oldClient, newClient] = [createBrowserClient(service), createBrowserClient(service)];
    await expectSuccess(oldClient.post('/account/sign-in', { email, password: TEST_USER_PASSWORD }));
    const { stdout } = await runAssay(['user', 'reset', email.toUpperCase()], service.env);
    const form = { token: extractLinkToken(stdout.trim()), password: 'another long password' };

    expect((await expectSuccess(newClient.post('/account/links/redeem', form))).user.email).toBe(email);
    expect((await expectSuccess(oldClient.get('/account'))).user).toBeNull();
    expect((await oldClient.post('/account/links/redeem', form)).status).toBe(410);
    expect((await oldClient.post('/account/sign-in', { email, password: TEST_USER_PASSWORD })).status).toBe(401);
  });
}
