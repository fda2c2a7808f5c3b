import type { EndpointSpec } from '../../contracts/surface.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import { generateMarker } from '../analysis/marker.ts';
import { listDifferingWords } from '../analysis/response-diff.ts';
import { getProbedInputs } from './endpoint-inputs.ts';
import { buildOverride, getTextValue, isReflectedUnescaped, METACHARACTERS } from './insertion-point.ts';
import type { Target } from './target.ts';

/** Fewer pages with the same form may be a coincidence, such as two forms that each ask for a name. */
const MIN_PAGE_COUNT = 5;
const REPRESENTATIVE_COUNT = 2;

/** An endpoint that was tested in full. `isClean` resolves to whether that ended without a finding. */
interface Representative {
  name: string;
  isClean: Promise<boolean>;
}

function getFormKey(endpoint: EndpointSpec): string | undefined {
  const { origin, method, recipe } = endpoint;
  if (method !== 'POST' || !recipe.form || recipe.suspects?.length) return undefined;
  const fields = getProbedInputs(endpoint).filter(({ position }) => position !== 'path' && position !== 'query');
  return fields.length > 0 ? JSON.stringify([origin, recipe.label, fields.map(({ name }) => name).sort()]) : undefined;
}

/** Returns the keys of the forms in the site's layout: those that post to at least half of its pages. */
function findLayoutForms(surface: EndpointSpec[]): Set<string | undefined> {
  const getPage = ({ origin, path }: EndpointSpec) => origin + stripSelector(path);
  const pages = new Set(surface.filter(({ method, type }) => method === 'GET' && type === 'web-endpoint').map(getPage));
  const isInLayout = (endpoints: EndpointSpec[]) =>
    pages.intersection(new Set(endpoints.map(getPage))).size >= Math.max(MIN_PAGE_COUNT, pages.size / 2);
  return new Set(
    [...Map.groupBy(surface, getFormKey)].flatMap(([key, endpoints]) => (isInLayout(endpoints) ? key : [])),
  );
}

/** Summarizes how the endpoint reacts to metacharacters in all of its fields. */
async function describeReaction(target: Target): Promise<string> {
  const marker = generateMarker();
  const fields = target.inputs.filter(({ position, choice }) => position !== 'path' && !choice);
  // The suffix goes in front of an email address's domain.
  const probe = await target.sendProbe(
    fields.map((input) =>
      buildOverride(
        input,
        getTextValue(input).replace(/@|$/, (atSign) => (atSign ? `${marker}'@` : `${marker}${METACHARACTERS} `)),
      ),
    ),
  );
  const { baseline } = target;
  const changedWords = (await target.isSamePage(baseline, probe)) ? [] : listDifferingWords(baseline, probe).sort();
  const statuses = [baseline.response.status, probe.response.status];
  return JSON.stringify([statuses, isReflectedUnescaped(probe.response, marker), changedWords]);
}

/**
 * Calls `testInFull`, which returns whether it found nothing, unless the same form reacted in the same way on two other
 * pages and had no vulnerability there. Then it records which endpoints stood for this one.
 */
export async function testHandlerOnce(target: Target, testInFull: () => Promise<boolean>): Promise<unknown> {
  const key = getFormKey(target.endpoint);
  const layoutForms = await target.memoizePerRun('layout forms', async () => findLayoutForms(target.surface));
  if (!key || !layoutForms.has(key)) return testInFull();

  const reaction = await describeReaction(target);
  const representatives = await target.memoizePerRun<Representative[]>(`${key} ${reaction}`, async () => []);
  if (representatives.length < REPRESENTATIVE_COUNT) {
    const isClean = testInFull();
    representatives.push({ name: `POST ${target.endpoint.path}`, isClean: isClean.catch(() => false) });
    return isClean;
  }
  if ((await Promise.all(representatives.map(({ isClean }) => isClean))).includes(false)) return testInFull();
  const names = representatives.map(({ name }) => name).join(' and ');
  target.recordGap('same-handler', `Its form reacted like that of ${names}, which were tested in depth`);
}
