import { DomUtils, parseDocument } from 'htmlparser2';
import type { Account, Application } from './application.ts';
import type { Directories } from './runtime/host.ts';
import { createHttpClient, type HttpClient } from './runtime/http-client.ts';

async function signIn(client: HttpClient, { login }: Application, { username, password }: Account): Promise<void> {
  const page = parseDocument((await client.sendRequest(login.path)).body);
  const fields = new URLSearchParams({ [login.usernameField]: username, [login.passwordField]: password });
  for (const { attribs } of DomUtils.getElementsByTagName('input', page)) {
    if (attribs.type === 'hidden' && attribs.name) fields.set(attribs.name, attribs.value ?? '');
  }
  const { status } = await client.sendRequest(login.path, {
    method: 'POST',
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
    body: fields.toString(),
  });
  if (status !== 302 && status !== 303) throw new Error(`Login of "${username}" returned ${status}, not a redirect`);
}

/** Signs in as each account and requests `application.pagePaths` with GET. */
export async function browsePages(application: Application, directories: Directories): Promise<void> {
  for (const account of application.accounts) {
    const client = createHttpClient(directories);
    await signIn(client, application, account);
    for (const path of application.pagePaths) {
      const { status } = await client.sendRequest(path);
      if (account.privileged && status >= 400) throw new Error(`GET ${path} returned ${status} for ${account.role}`);
    }
  }
}
