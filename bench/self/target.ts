import { randomBytes } from 'node:crypto';
import type { Credential } from '../../contracts/credentials.ts';
import type { WorkspaceRole } from '../../contracts/rest/members.ts';
import { inviteMember } from '../../core/identity/members/invitations.ts';
import type { Workspace } from '../../core/identity/workspaces/model.ts';
import { createSystemActor, createWorkspace, ensureWorkspace } from '../../core/identity/workspaces/workspaces.ts';
import type { Core } from '../../core/platform/core.ts';

/** Adds three users, and one resource of each kind, to the workspace that `assay demo` created. */
export async function seedSelfScanTarget(core: Core): Promise<Credential[]> {
  async function postJson(path: string, body: object, token?: string) {
    const headers = token ? { authorization: `Bearer ${token}` } : undefined;
    const url = `${core.config.publicUrl}/api/v1${path}`;
    const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`POST ${path} returned HTTP ${response.status}: ${await response.text()}`);
    return (await response.json()) as { id: string; token: string };
  }

  async function createUser(name: string, workspace: Workspace, role: WorkspaceRole) {
    const [username, password] = [`${name}@example.com`, randomBytes(12).toString('base64url')];
    const { url } = await inviteMember(core, createSystemActor(workspace), { email: username, role });
    const { token } = await postJson('/account/links/redeem', { token: url.split('#token=')[1], name, password });
    const domain = await postJson('/domains', { url: `${name}.example.com` }, token);
    const app = await postJson('/apps', { name, description: `An app of ${name}`, domainId: domain.id }, token);
    await postJson(`/apps/${app.id}/endpoints`, { endpoint: '/orders/{id}', description: 'An order' }, token);
    await postJson('/knowledge', { title: name, content: `A note of ${name}`, category: 'user_note' }, token);
    await postJson('/schedules', { name, frequency: 'weekly', enabled: false }, token);
    await postJson('/api-keys', { name }, token);
    return { role: name, type: 'password', username, password, privileged: role === 'owner' } as const;
  }

  const demo = await ensureWorkspace(core.db, 'Demo');
  return [
    await createUser('owner', demo, 'owner'),
    await createUser('member', demo, 'member'),
    await createUser('outsider', await createWorkspace(core.db, 'Other'), 'member'),
  ];
}
