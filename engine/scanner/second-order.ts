import { hash } from 'node:crypto';
import type { Proof } from '../../contracts/proof.ts';
import type { Input } from '../../contracts/surface.ts';
import { generateMarker } from '../analysis/marker.ts';
import { findInOutput } from '../analysis/output-encoding.ts';
import { stringifyValue } from '../analysis/request-builder.ts';
import type { HttpResponse } from '../client/client.ts';
import { findProduct, formatMultiplication, INTERPRETERS } from '../proof/assertions/evaluated.ts';
import { findCitedMarker } from '../proof/assertions/stored-syntax-error.ts';
import { QUERY_LANGUAGES } from '../proof/query-languages.ts';
import { generateFactors } from './arithmetic.ts';
import type { OutputPage } from './candidate-pages.ts';
import type { InputCheck } from './check.ts';
import { createInsertionPoint } from './insertion-point.ts';
import { createObservedTarget, removeCreatedRecord } from './observed-writes.ts';
import { type PageResult, readPages, sendAcceptedWrite, traceMarkers } from './output-pages.ts';
import type { Target } from './target.ts';

const MAX_PAGES_PER_INPUT = 3;
/** The syntaxes of the most common template engines. All forms together would not fit a short column. */
const TEMPLATE_FORMS = INTERPRETERS.template.forms.filter((form) => /^(?:\{\{|\$\{|<%)/.test(form));

/** A page that may pass a stored input to an interpreter. `response` is its response before it reacted. */
export interface DependentPage extends PageResult {
  input: Input;
  reaction: 'cited' | 'evaluated' | 'failed';
}

/** The marker is the same in every run, so that an error is attributed to the input even if an earlier run caused it. */
const getStableMarker = ({ endpoint }: Target, { name }: Input) =>
  `zq${hash('sha256', `${endpoint.method} ${endpoint.path} ${name}`).slice(0, 6)}`;

/** Leaves a quote open in any string. A parser stops at the marker. */
function buildQuotedValue(target: Target, input: Input) {
  const marker = getStableMarker(target, input);
  return `${stringifyValue(input.value)}' ${marker} " ${marker}`;
}

const hasSyntaxError = ({ text }: HttpResponse) =>
  Object.values(QUERY_LANGUAGES).some(({ syntaxError }) => findInOutput(syntaxError, text));

const hasStartedFailing = (before: HttpResponse, after: HttpResponse) =>
  (after.status >= 500 && before.status < 500) || (hasSyntaxError(after) && !hasSyntaxError(before));

/** Stores the value that `buildValue` gives each of `inputs`, and returns the pages for which `getReaction` has one. */
async function screenPages(
  target: Target,
  inputs: Input[],
  pages: PageResult[],
  buildValue: (input: Input) => string,
  getReaction: (input: Input, before: HttpResponse, after: HttpResponse) => DependentPage['reaction'] | undefined,
): Promise<DependentPage[]> {
  const write = pages.length > 0 && (await sendAcceptedWrite(target, inputs, buildValue));
  if (!write) return [];
  const results = await readPages(target, pages, write.response);
  const dependentPages = pages.flatMap((page) => {
    const after = results.find(({ step }) => step === page.step)?.response;
    return write.inputs.flatMap((input) => {
      const reaction = after && getReaction(input, page.response, after);
      return reaction ? [{ ...page, input, reaction }] : [];
    });
  });
  if (dependentPages.length > 0) await removeCreatedRecord(target.cleaner, write.step, write.response);
  return dependentPages;
}

/** Returns the pages that react when `inputs` are stored with template syntax or with quotes. It costs two writes. */
export const findDependentPages = (target: Target, inputs: Input[]) =>
  target.memoizePerEndpoint('dependent pages', async () => {
    const { markers, pages } = await traceMarkers(target);
    const storedInputs = inputs.filter((input) => markers.has(input) && !stringifyValue(input.value).includes('@'));
    const showsMarker = (input: Input, { text }: HttpResponse) => text.includes(markers.get(input) as string);
    const shownInputs = storedInputs.filter((input) => pages.some(({ response }) => showsMarker(input, response)));
    const factors = new Map<Input, [number, number]>();
    const getFactors = (input: Input) => factors.getOrInsertComputed(input, generateFactors);
    const evaluatingPages = await screenPages(
      target,
      shownInputs,
      pages.filter(({ response }) => shownInputs.some((input) => showsMarker(input, response))),
      (input) =>
        [input.value, ...TEMPLATE_FORMS.map((form) => formatMultiplication(form, ...getFactors(input)))].join(' '),
      (input, _before, after) => (findProduct(after.text, ...getFactors(input)) ? 'evaluated' : undefined),
    );
    const failingPages = await screenPages(
      target,
      storedInputs,
      pages,
      (input) => buildQuotedValue(target, input),
      (input, before, after) => {
        const marker = getStableMarker(target, input);
        if (findCitedMarker(after.text, marker)) return 'cited';
        // An application that catches the error omits the record.
        const isOmitted = showsMarker(input, before) && !after.text.includes(marker);
        return isOmitted || hasStartedFailing(before, after) ? 'failed' : undefined;
      },
    );
    const citingFirst = failingPages.toSorted(
      (a, b) => Number(b.reaction === 'cited') - Number(a.reaction === 'cited'),
    );
    return [...Map.groupBy([...evaluatingPages, ...citingFirst], ({ input }) => input).values()].flatMap((inputPages) =>
      inputPages.slice(0, MAX_PAGES_PER_INPUT),
    );
  });

function buildStoredErrorProof(target: Target, input: Input, { step, captures }: OutputPage): Proof {
  const controlMarker = generateMarker();
  const steps = [
    target.buildStep('store text', [{ input, value: `${stringifyValue(input.value)} ${controlMarker}` }]),
    { ...target.buildStep('store quote', [{ input, value: buildQuotedValue(target, input) }]), captures },
    { ...step, name: 'read' },
  ];
  const stepNames = { control: 'store text', probe: 'store quote', read: 'read' };
  const markers = { marker: getStableMarker(target, input), controlMarker };
  return target.buildProof(steps, { kind: 'stored-syntax-error', ...markers, ...stepNames });
}

/** Returns a function that runs a check on the page's input, with the page's response in place of the write's. */
export function createSecondOrderProbe(target: Target, page: DependentPage, hasKnownSink: () => boolean) {
  const { input, reaction, response } = page;
  const insertionPoint = createInsertionPoint(createObservedTarget(target, page, response), input, hasKnownSink);

  /** The screening write changed every input, so this one is now stored alone. */
  async function isCausedByInput() {
    const { markerProbe, metacharacterProbe, metacharacterMarker, isReflected } =
      await insertionPoint.profileParameter();
    if (hasStartedFailing(response, markerProbe.response)) {
      const path = new URL(markerProbe.response.url).pathname;
      target.recordGap(
        'partly-tested',
        `${path} has kept failing since a quote was stored, so its cause could not be proven`,
      );
      return false;
    }
    return (
      hasStartedFailing(markerProbe.response, metacharacterProbe.response) ||
      (isReflected && !metacharacterProbe.response.text.includes(metacharacterMarker))
    );
  }

  return async function* generateProofs(check: InputCheck): AsyncIterable<Proof> {
    if (hasKnownSink()) return;
    if (reaction === 'cited' && check.id === 'sql-injection') yield buildStoredErrorProof(target, input, page);
    if (reaction === 'evaluated' ? check.id === 'template-injection' : await isCausedByInput())
      yield* check.run(insertionPoint);
  };
}
