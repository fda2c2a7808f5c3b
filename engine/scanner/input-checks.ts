import type { Proof } from '../../contracts/proof.ts';
import type { Input } from '../../contracts/surface.ts';
import type { InputCheck, ProofProposal } from './check.ts';
import { groupInputs } from './input-groups.ts';
import { createInsertionPoint, type InsertionPoint } from './insertion-point.ts';
import { isFreeText, traceMarkers } from './output-pages.ts';
import { isCheckApplicable } from './plan.ts';
import { createProbeBatcher, type InputGroup } from './probe-batcher.ts';
import { createSecondOrderProbe, findDependentPages } from './second-order.ts';
import type { Target } from './target.ts';
import { createPaddedInsertionPoint } from './trimmed-input.ts';

interface InputCheckRunner {
  /** Calls `operation` with the request budget that `check` has for `inputCount` inputs. */
  withBudget(check: InputCheck, inputCount: number, operation: () => Promise<void>): Promise<void>;
  /** Verifies and reports `proposals`. Returns whether one passed. */
  runCheck(check: InputCheck, proposals: AsyncIterable<ProofProposal>): Promise<boolean>;
  runOrRecordGap<T>(operation: () => Promise<T>): Promise<T | undefined>;
  /** Runs `operation` while no other endpoint's test writes. */
  runExclusively(operation: () => Promise<void>): Promise<void>;
}

/** An input, and how a check is run on it. */
interface Subject {
  input: Input;
  generateProofs(check: InputCheck): AsyncIterable<Proof>;
}

const toSubject = (insertionPoint: InsertionPoint): Subject => ({
  input: insertionPoint.input,
  generateProofs: (check) => check.run(insertionPoint),
});

/**
 * Runs `checks` on `inputs`. Stored values are followed first, before other probes have been stored. Then the inputs are
 * screened together, each one that reacted is tested alone, and the others share their requests.
 */
export async function runInputChecks(
  checks: InputCheck[],
  target: Target,
  inputs: Input[],
  { withBudget, runCheck, runOrRecordGap, runExclusively }: InputCheckRunner,
) {
  const groups = new Map<Input, InputGroup>();
  const batcher = createProbeBatcher(target, groups);
  const passedChecks = new Map<string, InputCheck[]>();
  // A parameter's base64 content and its repeated values are insertion points with its own name.
  const getPassedChecks = ({ position, name }: Input) => passedChecks.getOrInsert(`${position} ${name}`, []);
  const createSinkTest = (input: Input) => () => getPassedChecks(input).some(({ identifiesSink }) => identifiesSink);
  const openInsertionPoint = (input: Input) => createInsertionPoint(target, input, createSinkTest(input), { batcher });
  const isPending = (check: InputCheck, input: Input) =>
    isCheckApplicable(check, input, target.endpoint) && !getPassedChecks(input).includes(check);

  async function runOnSubject(check: InputCheck, { input, generateProofs }: Subject) {
    async function* generateProposals() {
      for await (const proof of generateProofs(check)) yield { proof, input };
    }
    if (await runCheck(check, generateProposals())) getPassedChecks(input).push(check);
  }

  async function runOnSubjects(candidates: InputCheck[], subjects: Subject[]) {
    for (const check of candidates) {
      const tasks = subjects
        .filter(({ input }) => isPending(check, input))
        .map((subject) => () => runOnSubject(check, subject));
      await withBudget(check, tasks.length, () => batcher.runInLockstep(tasks));
    }
  }

  const sinkChecks = checks.filter(({ storedValueUse }) => storedValueUse === 'sink');
  const outputChecks = checks.filter(({ storedValueUse }) => storedValueUse === 'output');
  const otherChecks = checks.filter((check) => !outputChecks.includes(check));
  if (sinkChecks.length + outputChecks.length > 0 && inputs.some(isFreeText)) {
    // The pages are read outside of any check's budget, because all checks share them.
    await runOrRecordGap(() => traceMarkers(target));
    const dependentPages = sinkChecks.length > 0 ? await runOrRecordGap(() => findDependentPages(target, inputs)) : [];
    for (const page of dependentPages ?? []) {
      const generateProofs = createSecondOrderProbe(target, page, createSinkTest(page.input));
      await runExclusively(() => runOnSubjects(sinkChecks, [{ input: page.input, generateProofs }]));
    }
  }
  await runOnSubjects(outputChecks, inputs.map(openInsertionPoint).map(toSubject));

  const isValidated = (input: Input) => !!groups.get(input)?.referenceOverrides.length;
  async function screenInput({ input, profileParameter }: InsertionPoint) {
    const profile = groups.has(input) && (await runOrRecordGap(profileParameter));
    if (!profile || (!isValidated(input) && (profile.affectsResponse || profile.isSyntaxSensitive)))
      groups.delete(input);
  }

  async function testInputs(insertionPoints: InsertionPoint[]) {
    await runOnSubjects(otherChecks, insertionPoints.map(toSubject));
    for (const point of insertionPoints.filter(({ hasKnownSink, isProfiled }) => !hasKnownSink() && isProfiled())) {
      const paddedPoint = await runOrRecordGap(() => createPaddedInsertionPoint(point));
      if (paddedPoint) await runOnSubjects(otherChecks, [toSubject(paddedPoint)]);
    }
  }

  const probedInputs = inputs.filter((input) => otherChecks.some((check) => isPending(check, input)));
  for (const [input, group] of (await runOrRecordGap(() => groupInputs(target, probedInputs))) ?? [])
    groups.set(input, group);
  // The queue releases each insertion point, and with it its cached responses, when its tests have ended.
  const queue = probedInputs.map(openInsertionPoint);
  await batcher.runInLockstep(queue.map((insertionPoint) => () => screenInput(insertionPoint)));
  // Validated inputs come first, because their error page may show a payload that another input has stored.
  const getRank = ({ input }: InsertionPoint) => (isValidated(input) ? 0 : groups.has(input) ? 2 : 1);
  queue.sort((a, b) => getRank(a) - getRank(b));
  await testInputs(queue.splice(0, probedInputs.filter(isValidated).length));
  while (queue[0] && !groups.has(queue[0].input)) await testInputs(queue.splice(0, 1));
  await testInputs(queue);
}
