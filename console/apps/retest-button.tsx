import { RotateCw } from 'lucide-react';
import { retestRoutes } from '../../contracts/rest/retests.ts';
import { formatCount } from '../../lib/format-count.ts';
import type { RouteOutput } from '../client/api-client.ts';
import { showNotification } from '../client/hooks.ts';
import { ActionButton } from '../ui/actions.tsx';

function showRetestSummary({ retests, skipped }: RouteOutput<typeof retestRoutes.launchForApp>) {
  const skippedByReason = Map.groupBy(skipped, ({ reason }) => reason);
  const skippedTexts = [...skippedByReason].map(
    ([reason, issues]) => `${formatCount(issues.length, 'issue')} skipped: ${reason.toLowerCase()}.`,
  );
  showNotification([`${formatCount(retests.length, 'retest')} queued.`, ...skippedTexts].join(' '));
}

export const RetestAppButton = (params: { appId: string }) => (
  <ActionButton
    icon={RotateCw}
    label="Retest open issues"
    route={retestRoutes.launchForApp}
    input={{ params }}
    onDone={showRetestSummary}
  />
);
