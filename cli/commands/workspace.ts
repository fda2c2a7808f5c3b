import { KeyScope } from '../../contracts/rest/route.ts';
import { createOwnershipLink } from '../../core/identity/accounts/operator-links.ts';
import { createApiKey } from '../../core/identity/api-keys/api-keys.ts';
import { changeCredits, toCreditsView } from '../../core/identity/credits/credits.ts';
import { changeAllowedRanges } from '../../core/identity/workspaces/ranges.ts';
import { createWorkspace, toWorkspaceRef } from '../../core/identity/workspaces/workspaces.ts';
import { withCore, withWorkspace } from '../operator.ts';
import { printLine, sanitizeForTerminal } from '../terminal.ts';

export function runCreateWorkspaceCommand(name: string, { json }: { json?: boolean }): Promise<void> {
  return withCore(async (core) => {
    const { workspace, apiKey } = await core.db.transaction(async (trx) => {
      const workspace = toWorkspaceRef(await createWorkspace(trx, name));
      return { workspace, apiKey: (await createApiKey(trx, workspace.id, 'Operator', KeyScope.options)).value };
    });
    if (json) return printLine(JSON.stringify({ workspace, apiKey }));
    printLine(
      `Created workspace "${sanitizeForTerminal(workspace.name)}" (${workspace.slug}). Its API key is shown only once:\n${apiKey}`,
    );
    printLine(`To own it in the console, open:\n${await createOwnershipLink(core, workspace.id)}`);
  });
}

export function runCreditsCommand(
  slugOrId: string,
  options: { set?: number; add?: number; unmetered?: boolean; json?: boolean },
) {
  const { set, add, unmetered, json } = options;
  const getNewBalance = (balance: number | null) => (add === undefined ? (set ?? null) : (balance ?? 0) + add);
  return withWorkspace(slugOrId, async (core, actor, workspace) => {
    const hasChange = unmetered || (set ?? add) !== undefined;
    const current = hasChange ? await changeCredits(core, actor, getNewBalance) : toCreditsView(workspace);
    if (json) return printLine(JSON.stringify(current));
    printLine(`${workspace.slug}: ${current.metered ? `${current.balance} left` : 'unmetered'}`);
  });
}

export function runAllowRangesCommand(
  slugOrId: string,
  ranges: string[],
  { remove, json }: { remove?: boolean; json?: boolean },
) {
  if (remove && !ranges.length) throw new Error('--remove needs the ranges to withdraw');
  return withWorkspace(slugOrId, async (core, actor, workspace) => {
    const allowedCidrs = ranges.length
      ? await changeAllowedRanges(core, actor, remove ? 'withdraw' : 'grant', ranges)
      : workspace.allowedCidrs;
    if (json) return printLine(JSON.stringify({ allowedCidrs }));
    printLine(`Non-public ranges granted to ${workspace.slug}: ${allowedCidrs.join(', ') || 'none'}`);
  });
}
