import * as fc from 'fast-check';
import { chooseSyncAction, getTicketOutcome, serializeIssueState } from '../../../core/delivery/trackers/reconcile.ts';
import { parseTicketKey } from '../../../integrations/trackers/api.ts';
import { parseWebhookTicketId } from '../../../integrations/trackers/hooks.ts';

const OPEN = { status: 'open' };
const issueStates = fc.constantFrom(
  OPEN,
  { status: 'in-review' },
  { status: 'false-positive' },
  { status: 'closed', closedDisposition: 'resolved' },
  { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'a' },
  { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'b' },
);
const outcomes = fc.constantFrom('open', 'fixed', 'dismissed');

/** An issue and its ticket, synced as the worker does it. With `crash`, the sync stops after its write. */
function createSyncSimulation() {
  const state = { issue: OPEN, remote: 'open', last: { standing: 'open', closed: false, writing: false } };
  function runSync(crash = false) {
    const action = chooseSyncAction(state.last, state.issue, state.remote);
    if (action === 'pull')
      state.issue = state.remote === 'open' ? OPEN : { status: 'closed', closedDisposition: 'resolved' };
    if (action === 'push' && state.remote !== getTicketOutcome(state.issue)) {
      state.last.writing = true;
      state.remote = getTicketOutcome(state.issue);
      if (crash) return action;
    }
    state.last = { standing: serializeIssueState(state.issue), closed: state.remote !== 'open', writing: false };
    return action;
  }
  function applyEvents(events) {
    return events.map((event) => ('crash' in event ? runSync(event.crash) : void Object.assign(state, event)));
  }
  return { state, runSync, applyEvents };
}

const [issueChanges, ticketChanges, syncs] = [
  { issue: issueStates },
  { remote: outcomes },
  { crash: fc.boolean() },
].map((fields) => fc.record(fields));
const assertForAllEvents = (events, check) =>
  fc.assert(fc.property(fc.array(fc.oneof(...events), { maxLength: 12 }), check), { seed: 8, numRuns: 1000 });

test('whatever both sides do, one sync leaves them both open or both closed, and the next does nothing', async () => {
  await assertForAllEvents([issueChanges, ticketChanges, syncs], (events) => {
    const { state, runSync, applyEvents } = createSyncSimulation();
    applyEvents(events);
    runSync();
    expect(getTicketOutcome(state.issue) === 'open').toBe(state.remote === 'open');
    expect(runSync()).toBe('nothing');
  });
});

test('an unchanged side never updates the other', async () => {
  await assertForAllEvents(
    [issueChanges, syncs],
    (events) => !createSyncSimulation().applyEvents(events).includes('pull'),
  );
  await assertForAllEvents(
    [ticketChanges, syncs],
    (events) => !/push|comment/.test(createSyncSimulation().applyEvents(events).join()),
  );
});

test('what is pasted as a key gives a key of the project or an error, and never a path', async () => {
  expect(parseTicketKey('https://acme.atlassian.net/browse/sec-12?focused=1', 'SEC')).toBe('SEC-12');
  const fragment = fc.constantFrom('SEC', 'X', '-', '12', '/', '..', '?', '=', '#', ' ');
  const isSafe = (fragments) => {
    try {
      return /^SEC-\d+$/.test(parseTicketKey(fragments.join(''), 'SEC'));
    } catch (error) {
      return error.kind === 'refused';
    }
  };
  await fc.assert(fc.property(fc.array(fragment, { maxLength: 7 }), isSafe), { seed: 8, numRuns: 3000 });
});

test('a hook names its ticket as JSON or as a form field, and any other body names none', async () => {
  const event = JSON.stringify({ issue: { number: 12, title: 'a&b=c+d' } });
  for (const body of [event, new URLSearchParams({ payload: event }).toString()])
    expect(parseWebhookTicketId('github', Buffer.from(body))).toBe('12');
  const hasNoTicketId = (provider, body) => parseWebhookTicketId(provider, Buffer.from(body)) === undefined;
  const providers = fc.constantFrom('github', 'jira', 'linear');
  await fc.assert(fc.property(providers, fc.oneof(fc.json(), fc.string()), hasNoTicketId), { seed: 8 });
});
