import { z } from 'zod';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { lockWorkspace } from './workspaces.ts';

const CidrRange = z.union([z.cidrv4(), z.cidrv6()]);

/** For the operator: grants or withdraws non-public ranges that one workspace's verified domains may resolve to. */
export function changeAllowedRanges(core: Core, actor: Actor, change: 'grant' | 'withdraw', cidrs: string[]) {
  const ranges = cidrs.map((range) => range.toLowerCase());
  return core.db.transaction(async (trx) => {
    const workspace = await lockWorkspace(trx, actor.workspace.id);
    const { id, name, allowedCidrs: from } = workspace;
    for (const range of ranges) {
      if (!CidrRange.safeParse(range).success)
        throw createBadRequestError(`"${range}" is not a range such as 10.0.0.0/8`);
      if (change === 'withdraw' && !from.includes(range))
        throw createBadRequestError(`${range} is not granted to ${name}`);
    }
    const to = change === 'grant' ? [...new Set([...from, ...ranges])] : from.filter((cidr) => !ranges.includes(cidr));
    await workspace.$query(trx).patch({ allowedCidrs: to });
    await recordAuditEntry(trx, actor, 'workspace.ranges_changed', { type: 'workspace', id, name }, { from, to });
    return to;
  });
}
