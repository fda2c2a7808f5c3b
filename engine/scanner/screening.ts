import type { Input } from '../../contracts/surface.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import { NAME_FIELD } from '../../policy/keywords.ts';
import { generateMarker } from '../analysis/marker.ts';
import { stringifyValue } from '../analysis/request-builder.ts';
import { isReflectedUnescaped, listLeafInputs, METACHARACTERS } from './insertion-point.ts';
import { isFreeText, readPages, traceMarkers } from './output-pages.ts';
import { findDependentPages } from './second-order.ts';
import type { Target } from './target.ts';

/**
 * Returns the inputs that react to metacharacters: the request or a page fails, or a page shows them unescaped. One request
 * carries a marker in every text input, and only a group that fails is split, so few records are created.
 */
export async function screenInputs(target: Target): Promise<Input[]> {
  const dependentPages = await findDependentPages(target, target.inputs);
  const { markers: storedMarkers, pages: candidatePages } = await traceMarkers(target);
  const outputPages = candidatePages.filter(({ response }) =>
    storedMarkers.values().some((marker) => response.text.includes(marker)),
  );
  async function screenGroup(inputs: Input[]): Promise<Input[]> {
    if (inputs.length === 0) return [];
    const markers = new Map(inputs.map((input) => [input, generateMarker()]));
    const overrides = [...markers].map(([input, marker]) => ({
      input,
      value: `${stringifyValue(input.value)}${marker}${METACHARACTERS} `,
    }));
    const { response } = await target.sendProbe(overrides);
    // A request without a record marker may have stored something even though it failed.
    if (!response.resource || response.status >= 500) {
      const middle = inputs.length >> 1;
      return middle === 0
        ? inputs
        : [...(await screenGroup(inputs.slice(0, middle))), ...(await screenGroup(inputs.slice(middle)))];
    }
    const pages = await readPages(target, outputPages, response);
    const responses = [response, ...pages.map((page) => page.response)];
    return [...markers].flatMap(([input, marker]) =>
      responses.some((page) => isReflectedUnescaped(page, marker)) ? input : [],
    );
  }
  const reactingInputs = await screenGroup(
    listLeafInputs(target).filter((input) => isFreeText(input) || /^\d+$/.test(stringifyValue(input.value))),
  );
  return [...new Set([...reactingInputs, ...dependentPages.map(({ input }) => input)])];
}

/**
 * Returns the inputs that name the new record and accept quotes. A record whose name is a payload may have no URL by
 * which it can be removed, and a name that takes quotes is not joined into a query.
 */
export async function findUnrestrictedNames(target: Target): Promise<Input[]> {
  const ids = target.baseline.response.resource?.ids ?? [];
  if (target.environment !== 'staging' || !hasRecordMarker(ids[0] ?? '')) return [];
  const names = target.inputs.filter((input) => isFreeText(input) && NAME_FIELD.test(input.name));
  const results = await Array.fromAsync(names, (input) =>
    target.sendProbe([{ input, value: `${stringifyValue(input.value)}'"` }]),
  );
  return names.filter((_, index) => results[index]?.response.resource);
}
