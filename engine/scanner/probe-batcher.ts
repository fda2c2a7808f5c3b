import { formatPlaceholder, RECORD_MARKER } from '../../contracts/proof.ts';
import type { Input } from '../../contracts/surface.ts';
import type { InputOverride } from '../analysis/request-builder.ts';
import { decodeRequestText } from '../analysis/request-text.ts';
import { RequestNotSentError } from '../client/client.ts';
import type { StepResult } from '../proof/replay.ts';
import type { Target } from './target.ts';

/** Inputs whose probes may share a request. */
export interface InputGroup {
  /** The response of a shared request in which no probe had an effect. */
  reference: StepResult;
  /** The values that `reference` was requested with. A member that sends no probe keeps its value from here. */
  referenceOverrides: InputOverride[];
}

export interface Probe {
  input: Input;
  override: InputOverride;
  /** For a delay probe, the response time above which the delay may have been executed. */
  maxTimeMs?: number;
}

interface QueuedProbe extends Probe {
  group: InputGroup;
  outcome: PromiseWithResolvers<StepResult>;
}

/** An input that has changed the response this often is probed alone from then on. */
const MAX_REACTION_COUNT = 2;

/**
 * Runs one check on many inputs in lockstep, and merges the probes that they wait for into one request. If its response
 * equals the group's reference, each input gets it as its own result. Otherwise the probes are bisected.
 */
export function createProbeBatcher(target: Target, groups: Map<Input, InputGroup>) {
  const reactionCounts = new Map<Input, number>();
  let queue: QueuedProbe[] = [];
  /** Hands control back to `runInLockstep`. Set while one of its tasks runs. */
  let endTurn: (() => void) | undefined;

  const buildStep = (overrides: InputOverride[]) => target.buildStep('probe', overrides);
  const hasRecordMarker = (overrides: InputOverride[]) =>
    decodeRequestText(buildStep(overrides)).includes(formatPlaceholder(RECORD_MARKER));
  const sendAlone = ({ override }: Probe) => target.send(buildStep([override]));

  /** Returns the response to all of `probes` in one request, or undefined if any of them may have had an effect. */
  async function sendTogether(probes: Probe[], { reference, referenceOverrides }: InputGroup) {
    const overrides = [...referenceOverrides, ...probes.map(({ override }) => override)];
    // A new record whose every marker was replaced by a payload could not be removed.
    if (hasRecordMarker(referenceOverrides) && !hasRecordMarker(overrides)) return undefined;
    const result = await target.send(buildStep(overrides)).catch((error) => {
      if (!(error instanceof RequestNotSentError) || error.incomplete) throw error;
    });
    if (!result || result.callback) return undefined;
    const isDelayed = probes.some(({ maxTimeMs = Number.POSITIVE_INFINITY }) => result.response.timeMs > maxTimeMs);
    return !isDelayed && (await target.isSamePage(reference, result)) ? result : undefined;
  }

  /** Returns a result for each of `probes`. `isReacting` says that one of them is known to have an effect. */
  async function bisectProbes(probes: Probe[], group: InputGroup, isReacting = false): Promise<StepResult[]> {
    const [first] = probes;
    if (!first) return [];
    const isSingle = probes.length === 1;
    if (isSingle && group.referenceOverrides.length === 0) {
      const result = await sendAlone(first);
      if (!(await target.isSamePage(group.reference, result)))
        reactionCounts.set(first.input, (reactionCounts.get(first.input) ?? 0) + 1);
      return [result];
    }
    const sharedResult = isReacting ? undefined : await sendTogether(probes, group);
    if (sharedResult) return probes.map(() => sharedResult);
    if (isSingle) return [await sendAlone(first)];
    const middle = probes.length >> 1;
    const results = await bisectProbes(probes.slice(0, middle), group);
    const wasInert = middle > 1 && new Set(results).size === 1;
    return [...results, ...(await bisectProbes(probes.slice(middle), group, wasInert))];
  }

  /** Sends the queued probes, and returns for each a function that resumes its task. */
  async function flushQueue(): Promise<(() => void)[]> {
    // Delay probes wait for each other, so that another payload's syntax error cannot hide a delay.
    const { untimed, timed = [] } = Object.groupBy(queue, ({ maxTimeMs }) => (maxTimeMs ? 'timed' : 'untimed'));
    queue = untimed ? timed : [];
    const resumptions: (() => void)[] = [];
    for (const [group, probes] of Map.groupBy(untimed ?? timed, (probe) => probe.group)) {
      const results = bisectProbes(probes, group);
      await Promise.allSettled([results]);
      for (const [index, { outcome }] of probes.entries())
        resumptions.push(() => outcome.resolve(results.then((all) => all[index] as StepResult)));
    }
    return resumptions;
  }

  return {
    sendProbe(probe: Probe): Promise<StepResult> {
      const group = groups.get(probe.input);
      const isAlone = (reactionCounts.get(probe.input) ?? 0) >= MAX_REACTION_COUNT;
      if (!group || !endTurn || isAlone) return sendAlone(probe);
      const outcome = Promise.withResolvers<StepResult>();
      queue.push({ ...probe, group, outcome });
      endTurn();
      endTurn = undefined;
      return outcome.promise;
    },

    /** Runs one task at a time, each until it calls `sendProbe` or ends, so that their other requests never overlap. */
    async runInLockstep(tasks: (() => Promise<unknown>)[]): Promise<void> {
      const completions: Promise<unknown>[] = [];
      let turns = tasks.map((task) => () => {
        const completion = task();
        completions.push(completion);
        void Promise.allSettled([completion]).then(() => endTurn?.());
      });
      while (turns.length > 0) {
        for (const startTurn of turns) {
          const { promise, resolve } = Promise.withResolvers<void>();
          endTurn = resolve;
          startTurn();
          await promise;
        }
        endTurn = undefined;
        turns = await flushQueue();
      }
      await Promise.all(completions);
    },
  };
}
