import { relative } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** Without timings from an earlier run jest starts the largest files first, and these are small. */
const SLOWEST_FILES = [
  'test/console/console.test.ts',
  'test/core/automation/ci.test.ts',
  'test/cli/commands.test.ts',
  'test/bench/real-apps-django.test.ts',
  'test/workflows/pentest.test.ts',
  'test/api/contract.test.ts',
  'test/api/accounts.test.ts',
  'test/agent/pentest.test.ts',
  'test/sandbox/drivers/drivers.test.ts',
  'test/core/delivery/webhooks/webhooks.test.ts',
  'test/cli/embedded/stack.test.ts',
  'test/api/every-route.test.ts',
];

/** Starts the slowest files first, so that no worker is left running one of them alone at the end. */
export default class SlowestFirstSequencer extends Sequencer {
  sort(tests) {
    const getRank = ({ path, context }) => SLOWEST_FILES.toReversed().indexOf(relative(context.config.rootDir, path));
    return super.sort(tests).toSorted((a, b) => getRank(b) - getRank(a));
  }
}
