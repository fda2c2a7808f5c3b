import type { Credits } from '../../../contracts/rest/credits.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import type { Workspace } from '../workspaces/model.ts';
import { lockWorkspace } from '../workspaces/workspaces.ts';

const MAX_CREDITS = 1_000_000_000;

export const toCreditsView = ({ credits }: Pick<Workspace, 'credits'>): Credits => ({
  metered: credits !== null,
  balance: credits,
});

/** Operator only. `computeBalance` receives the current balance and returns the new one; `null` means unmetered. */
export function changeCredits(core: Core, actor: Actor, computeBalance: (balance: number | null) => number | null) {
  return core.db.transaction(async (trx) => {
    const workspace = await lockWorkspace(trx, actor.workspace.id);
    const { id, name, credits: from } = workspace;
    const credits = computeBalance(from);
    if (credits !== null && credits > MAX_CREDITS)
      throw createBadRequestError(`A balance is at most ${MAX_CREDITS} credits`);
    await workspace.$query(trx).patch({ credits });
    await recordAuditEntry(trx, actor, 'credits.changed', { type: 'workspace', id, name }, { from, to: credits });
    return toCreditsView({ credits });
  });
}
