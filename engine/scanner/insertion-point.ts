import type { ProofStep } from '../../contracts/proof.ts';
import type { Input } from '../../contracts/surface.ts';
import { listInnerInputs, toNameInput } from '../../http/insertion-points.ts';
import { generateMarker } from '../analysis/marker.ts';
import { type InputOverride, type Json, stringifyValue } from '../analysis/request-builder.ts';
import { isHtmlResponse } from '../analysis/response-diff.ts';
import type { HttpResponse } from '../client/client.ts';
import type { StepResult } from '../proof/replay.ts';
import { createMemoizer } from './origin-context.ts';
import { createProbeBatcher } from './probe-batcher.ts';
import type { Target } from './target.ts';
import { hasUnencodedMetacharacter } from './xss-payloads.ts';

/** How the application processes a parameter, inferred from two probes that all checks share. */
export interface ParameterProfile {
  /** The result of sending the baseline value with `marker` appended. */
  markerProbe: StepResult;
  marker: string;
  /** The result of appending `METACHARACTERS` between two copies of `metacharacterMarker`. */
  metacharacterProbe: StepResult;
  metacharacterMarker: string;
  /** The response to `markerProbe` contains `marker`. */
  isReflected: boolean;
  /** The response to `markerProbe` differs from the baseline's. */
  affectsResponse: boolean;
  /** The response to `metacharacterProbe` differs from the response to `markerProbe`. */
  isSyntaxSensitive: boolean;
  /** The value is a number, and non-numeric values fail validation. */
  isNumericOnly: boolean;
}

/** One input of a target, into which checks insert payloads. */
export interface InsertionPoint {
  target: Target;
  input: Input;
  /** The baseline's value, as text. */
  value: string;
  buildStep(name: string, value: Json, raw?: boolean): ProofStep;
  /** The request may also carry other inputs' probes, if none of them changes the response. */
  sendProbe(value: Json, raw?: boolean): Promise<StepResult>;
  /** Like `sendProbe`, but never cached. A result that took longer than `maxTimeMs` is this input's alone. */
  sendDelayProbe(value: string, maxTimeMs: number): Promise<StepResult>;
  profileParameter(): Promise<ParameterProfile>;
  /** Whether a call of `profileParameter` has succeeded. */
  isProfiled(): boolean;
  /** Whether a finding already identifies this input's sink, so that blind probes for other sinks can be skipped. */
  hasKnownSink(): boolean;
}

/** Terminates a string or a group in most languages, and opens no tag, comment or command. */
export const METACHARACTERS = `'">)<\\`;

/** Whether an HTML response shows a quote or bracket of `METACHARACTERS` unencoded after `marker`. */
export const isReflectedUnescaped = (response: HttpResponse, marker: string) =>
  isHtmlResponse(response) && hasUnencodedMetacharacter(response.text, marker);

export const getTextValue = ({ value }: Input) => stringifyValue(Array.isArray(value) ? value[0] : value);

export const buildOverride = (input: Input, value: Json, raw?: boolean): InputOverride => ({
  input,
  value: Array.isArray(input.value) && !raw ? [value, ...input.value.slice(1)] : value,
  raw,
});

interface InsertionPointOptions {
  /** Replaces the baseline's value as the start of each payload. */
  value?: string;
  /** Is applied to each payload before it is sent. */
  encodePayload?(payload: Json): Json;
  /** Merges this input's probes with those of others. */
  batcher?: ReturnType<typeof createProbeBatcher>;
}

export function createInsertionPoint(
  target: Target,
  input: Input,
  hasKnownSink = () => false,
  {
    value = getTextValue(input),
    encodePayload = (payload) => payload,
    batcher = createProbeBatcher(target, new Map()),
  }: InsertionPointOptions = {},
): InsertionPoint {
  const toOverride = (payload: Json, raw?: boolean) => buildOverride(input, encodePayload(payload), raw);
  // The cache belongs to this insertion point, so that its responses are released when its tests end.
  const memoize = createMemoizer();
  const sendProbe: InsertionPoint['sendProbe'] = (newValue, raw) =>
    memoize(JSON.stringify([newValue, raw]), () => batcher.sendProbe({ override: toOverride(newValue, raw), input }));

  let isProfiled = false;
  async function profileParameter(): Promise<ParameterProfile> {
    const [marker, metacharacterMarker] = [generateMarker(), generateMarker()];
    const markerProbe = await sendProbe(`${value}${marker}`);
    const metacharacterProbe = await sendProbe(
      `${value}${metacharacterMarker}${METACHARACTERS} ${metacharacterMarker}`,
    );
    const isSyntaxSensitive = !(await target.isSamePage(markerProbe, metacharacterProbe));
    const isRejected = [400, 422].includes(markerProbe.response.status) && target.baseline.response.status < 400;
    isProfiled = true;
    return {
      markerProbe,
      marker,
      metacharacterProbe,
      metacharacterMarker,
      isReflected: markerProbe.response.text.toLowerCase().includes(marker),
      affectsResponse: !(await target.isSamePage(target.baseline, markerProbe)),
      isSyntaxSensitive,
      // An application may also return 400 when its query fails, so the error message must mention the type.
      isNumericOnly:
        isRejected &&
        !isSyntaxSensitive &&
        /^\d+$/.test(value) &&
        /number|integer|numeric/i.test(markerProbe.response.text),
    };
  }

  return {
    target,
    input,
    value,
    sendProbe,
    hasKnownSink,
    isProfiled: () => isProfiled,
    buildStep: (name, newValue, raw) => target.buildStep(name, [toOverride(newValue, raw)]),
    sendDelayProbe: (newValue, maxTimeMs) => batcher.sendProbe({ override: toOverride(newValue), input, maxTimeMs }),
    profileParameter: () => memoize('reaction', profileParameter),
  };
}

/** Callers use an input as a map key, so each target has one list. */
const insertionInputs = new WeakMap<Input[], Input[]>();

/** Returns each of `inputs` after the insertion points inside it, and then the file names of the target's uploads. */
export function listInsertionInputs({ endpoint: { recipe }, inputs }: Pick<Target, 'endpoint' | 'inputs'>): Input[] {
  const uploads = recipe.inputs.filter(({ kind }) => kind === 'file');
  return insertionInputs.getOrInsertComputed(inputs, () => [
    ...inputs.flatMap((input) => [...listInnerInputs(input, recipe), input]),
    ...uploads.flatMap((input) => listInnerInputs(input, recipe)),
  ]);
}

/** Returns the insertion points that can all hold a marker at once. A marker would make an encoded value undecodable. */
export function listLeafInputs(target: Target): Input[] {
  const inputs = listInsertionInputs(target);
  const encodedNames = new Set(inputs.flatMap(({ within }) => (within?.chain ? within.name : [])));
  return inputs.filter(({ name, within }) => within || !encodedNames.has(name));
}

/**
 * Returns the name of a parameter as an insertion point, if the application reacts to a name that it does not know.
 * Such code treats all names alike, so one is enough.
 */
export async function findProcessedNames(target: Target): Promise<Input[]> {
  const candidates = target.inputs.filter(
    ({ position, name }) => ['query', 'form', 'json', 'multipart'].includes(position) && /\D\]?$/.test(name),
  );
  const input = candidates.findLast(({ name }) => /[[.]/.test(name)) ?? candidates.at(-1);
  // Each probe of a creation leaves a record, and an update would lose the field that is renamed.
  if (!input || (target.isWrite && target.environment !== 'disposable')) return [];
  const nameInput = toNameInput(input);
  const marker = generateMarker();
  // The parameter is added under a second name, so that the original's absence is not what changes the response.
  const probeName = (suffix: string) => {
    const name = input.name.replace(
      new RegExp(`${RegExp.escape(String(nameInput.value))}(?=[[\\]]*$)`),
      (key) => key + suffix,
    );
    return target.sendProbe([{ input: { position: input.position, name }, value: input.value }]);
  };
  const result = await probeName(`${marker}'">`);
  if (result.response.text.includes(`${marker}'">`) && isHtmlResponse(result.response)) return [nameInput];
  if (await target.isSamePage(target.baseline, result)) return [];
  // A validator that rejects unknown parameters responds in the same way to each of them.
  const isRejected =
    [302, 303, 400, 422].includes(result.response.status) && (await target.isSamePage(result, await probeName(marker)));
  return isRejected ? [] : [nameInput];
}

const LOGGED_HEADERS: Input[] = [
  { position: 'header', name: 'user-agent', value: 'Mozilla/5.0' },
  { position: 'header', name: 'referer', value: '/' },
  { position: 'header', name: 'x-forwarded-for', value: '127.0.0.1' },
];

/**
 * Returns the `LOGGED_HEADERS` that affect the response although the request template omits them. The first probe tests
 * all at once.
 */
export async function findProcessedHeaders(target: Target): Promise<Input[]> {
  const unlistedHeaders = LOGGED_HEADERS.filter(
    ({ name }) => !target.inputs.some((input) => input.name.toLowerCase() === name),
  );
  const marker = generateMarker();
  const probeHeaders = (inputs: Input[]) =>
    target.sendProbe(inputs.map((input) => ({ input, value: `${input.value}${marker}'">` })));
  const hasEffect = async (result: StepResult) =>
    result.response.text.includes(`${marker}'">`) || !(await target.isSamePage(target.baseline, result));
  if (!(await hasEffect(await probeHeaders(unlistedHeaders)))) return [];
  const processedHeaders: Input[] = [];
  for (const input of unlistedHeaders) if (await hasEffect(await probeHeaders([input]))) processedHeaders.push(input);
  // If all three appear to affect a write's response, the repetition of the write is what changed it.
  return processedHeaders.length === LOGGED_HEADERS.length && target.isWrite ? [] : processedHeaders;
}

/** Whether even two plain markers give different pages, as a hash does. No difference then indicates a sink. */
export async function variesWithEveryValue({ target, value, sendProbe, profileParameter }: InsertionPoint) {
  const { marker, markerProbe } = await profileParameter();
  return !(await target.isSamePage(markerProbe, await sendProbe(`${value}${marker}q`)));
}
