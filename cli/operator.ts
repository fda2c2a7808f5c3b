import { Uuid } from '../contracts/common.ts';
import { Workspace } from '../core/identity/workspaces/model.ts';
import { createSystemActor } from '../core/identity/workspaces/workspaces.ts';
import { readSettings } from '../core/platform/config.ts';
import type { Actor, Core } from '../core/platform/core.ts';
import { withService } from './service.ts';

/** For a short command, which needs the database and neither the API nor a worker. */
export const withCore = (callback: (core: Core) => Promise<void>) =>
  withService(readSettings(process.env), {}, ({ core }) => callback(core));

/** Runs `callback` with the workspace `slugOrId`, or else the only workspace, and an operator actor. */
export function withWorkspace(
  slugOrId: string | undefined,
  callback: (core: Core, actor: Actor, workspace: Workspace) => Promise<void>,
) {
  return withCore(async (core) => {
    const id = Uuid.safeParse(slugOrId).data;
    const filter = id ? { id } : slugOrId === undefined ? {} : { slug: slugOrId.toLowerCase() };
    const [workspace, secondWorkspace] = await Workspace.query(core.db).where(filter).limit(2);
    if (!workspace || secondWorkspace) {
      const slugs = (await Workspace.query(core.db).orderBy('slug').limit(20)).map(({ slug }) => slug);
      const problem =
        slugOrId === undefined
          ? 'Choose a workspace with --workspace, or set SERVICE_API_URL and SERVICE_API_KEY'
          : `No workspace has the slug or id "${slugOrId}"`;
      throw new Error(`${problem}. Slugs: ${slugs.join(', ') || 'there are none yet'}`);
    }
    await callback(core, { ...createSystemActor(workspace), name: 'Operator' }, workspace);
  });
}
