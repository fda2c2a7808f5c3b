import type { Input } from '../../contracts/surface.ts';
import { COMMAND_PARAMETER, PAGE_PARAMETER } from '../../policy/keywords.ts';
import { generateMarker } from '../analysis/marker.ts';
import { stringifyValue } from '../analysis/request-builder.ts';
import { buildOverride, getTextValue, METACHARACTERS } from './insertion-point.ts';
import type { InputGroup } from './probe-batcher.ts';
import type { Target } from './target.ts';
import { findRejection } from './valid-request.ts';

/**
 * An invalid choice or number may silently skip the code that reads the text inputs, so the three kinds never share a
 * request.
 */
function getValueKind(input: Input): string {
  const { choice, name, value } = input;
  if (choice || typeof value === 'boolean' || COMMAND_PARAMETER.test(name) || PAGE_PARAMETER.test(name))
    return 'choice';
  return /^[\d.:+-]+$/.test(stringifyValue(value)) ? 'number' : 'text';
}

/**
 * Returns the inputs that reject metacharacters with a message of their own, if the application shows all such messages at
 * once. A payload that passes one input's validation then changes the response.
 */
async function findValidatedGroup(target: Target, inputs: Input[]) {
  const marker = generateMarker();
  async function sendMarkers(markedInputs: Input[]) {
    const overrides = markedInputs.map((input) => buildOverride(input, getTextValue(input) + marker + METACHARACTERS));
    const result = await target.sendProbe(overrides);
    const messages = findRejection(result.response, target.baseline.response, target.inputs);
    return { overrides, result, rejected: markedInputs.filter(({ name }) => messages?.has(name)) };
  }

  const { rejected: candidates } = await sendMarkers(inputs);
  if (candidates.length < 2) return undefined;
  // An error may quote the whole request, and so name inputs that are valid.
  const singles = (await Array.fromAsync(candidates, (input) => sendMarkers([input]))).filter(
    ({ rejected }) => rejected.length > 0,
  );
  const members = singles.flatMap(({ rejected }) => rejected);
  if (members.length < 2) return undefined;
  const { overrides, result, rejected } = await sendMarkers(members);
  const equalsSingle = await Array.fromAsync(singles, (single) => target.isSamePage(single.result, result));
  if (rejected.length < members.length || equalsSingle.includes(true)) return undefined;
  return { members, group: { reference: result, referenceOverrides: overrides } };
}

/** Assigns each input the group with which it may share requests, if any. */
export async function groupInputs(target: Target, allInputs: Input[]): Promise<Map<Input, InputGroup>> {
  const containerNames = new Set(allInputs.map(({ within }) => within?.name));
  // A path parameter selects the resource, and a payload for a container would replace those for its content.
  const inputs = allInputs.filter(
    ({ position, name, within }) =>
      position !== 'path' && (within ? within.chain?.at(-1)?.field : !containerNames.has(name)),
  );
  const validated = inputs.length > 2 && target.isWrite ? await findValidatedGroup(target, inputs) : undefined;
  const groups = new Map(validated?.members.map((input) => [input, validated.group]));
  const otherInputs = inputs.filter((input) => !groups.has(input));
  for (const members of Map.groupBy(otherInputs, getValueKind).values()) {
    const group = { reference: target.baseline, referenceOverrides: [] };
    for (const input of members.length > 1 ? members : []) groups.set(input, group);
  }
  return groups;
}
