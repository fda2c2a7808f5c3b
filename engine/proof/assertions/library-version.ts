import { z } from 'zod';
import { LibraryVersion } from '../../../contracts/engine.ts';
import { parseHtmlPage } from '../../../http/html-parser.ts';
import { findLibrariesInScript, findLibrariesInUrl, formatLibrary } from '../../analysis/libraries.ts';
import { isSuccessResponse } from '../../analysis/response-diff.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

/** Returns the libraries in a script, or those that a page loads from other origins. */
export function findLoadedLibraries(response: HttpResponse): LibraryVersion[] {
  if (!isSuccessResponse(response)) return [];
  const { text, url } = response;
  if (/^\s*</.test(text))
    return parseHtmlPage(text, url)
      .scripts.filter((scriptUrl) => URL.parse(scriptUrl)?.origin !== new URL(url).origin)
      .flatMap(findLibrariesInUrl);
  // A file may have been upgraded without being renamed, so its content decides.
  const libraries = findLibrariesInScript(text);
  return libraries.length > 0 ? libraries : findLibrariesInUrl(url);
}

/** The application serves or loads a version of a front-end library that has published advisories. */
export const libraryVersionAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('library-version'),
    libraries: z.array(LibraryVersion.extend({ advisories: z.array(z.string()).min(1) })).min(1),
    probe: z.string(),
    absent: z.string(),
  }),
  isBuiltInOnly: true,
  getFlawClass: () => 'vulnerable-library',
  getControlStepNames: ({ absent }) => [absent],
  describeExpectedResult: ({ libraries, probe }) =>
    `${libraries.map(formatLibrary).join(', ')} in the response to "${probe}".`,
  validateProof: ({ probe, absent }, plan) => assertSameEndpoint(plan, probe, absent),

  evaluateResponses({ libraries, probe, absent }, { getResult }) {
    const loadedNames = findLoadedLibraries(getResult(probe).response).map(formatLibrary);
    const loadedLibraries = libraries.filter((library) => loadedNames.includes(formatLibrary(library)));
    assertProof(
      loadedLibraries.length > 0,
      `The response to step "${probe}" has none of ${libraries.map(formatLibrary).join(', ')}`,
    );
    return {
      evidence: [
        `The application loads ${loadedLibraries.map(formatLibrary).join(', ')}. Whether it uses the vulnerable code was not tested, so review it.`,
        ...loadedLibraries.flatMap(({ advisories }) => advisories),
      ].join('\n'),
      highlights: { [probe]: loadedLibraries[0]?.version ?? null, [absent]: null },
      needsReview: true,
    };
  },
});
