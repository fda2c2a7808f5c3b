import { z } from 'zod';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';
import { EXPOSURES, type ExposureId, matchesExposure } from '../exposures.ts';

/**
 * Other paths at which such a file is sensitive. The name must match too, because many harmless downloads have similar
 * content.
 */
const SENSITIVE_FILE_PATTERN =
  /\/\.[a-z][^?]*$|(?:backup|dump|prod)[^/]*\.(?:sql|db|sqlite3?)$|\.(?:bak|old|orig|save|key|pem|env)$|~$/i;
const SAMPLE_FILE_PATTERN = /example|sample|template|dist$/i;

/** A known kind of sensitive file, diagnostic page or API console is served to anonymous users. */
export const knownContentAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('known-content'),
    exposure: z.enum(Object.keys(EXPOSURES) as [ExposureId]),
    probe: z.string().describe('A GET with no role and no query'),
    absent: z.string().describe('The same for a nonexistent name in that directory'),
  }),
  getFlawClass: ({ exposure }) => EXPOSURES[exposure].flawClass,
  getControlStepNames: ({ absent }) => [absent],
  describeExpectedResult: ({ exposure, probe, absent }) =>
    `${EXPOSURES[exposure].description} in the response to "${probe}", and not to "${absent}".`,

  validateProof({ exposure, probe, absent }, plan) {
    const { flawClass, paths } = EXPOSURES[exposure];
    const { role, url } = plan.getStep(probe);
    assertSameEndpoint(plan, probe, absent);
    assertProof(
      role === null && plan.steps.every(({ method }) => method === 'GET'),
      `Step "${probe}" (role ${role}) must be anonymous, and every step must be a GET`,
    );
    assertProof(
      /^https?:\/\/[^/]+[\w./~-]+$/.test(url) && !url.includes('..'),
      `The URL of step "${probe}" (${url}) must be a plain path, with no query or dot segment`,
    );
    const hasSensitiveName =
      paths.some((path) => url.endsWith(path)) ||
      (SENSITIVE_FILE_PATTERN.test(url) && !SAMPLE_FILE_PATTERN.test(new URL(url).pathname));
    assertProof(
      flawClass !== 'exposed-file' || hasSensitiveName,
      `The file name in step "${probe}" (${url}) may be that of an intended download`,
    );
  },

  evaluateResponses({ exposure, probe, absent }, { getResult }) {
    const { description } = EXPOSURES[exposure];
    assertProof(
      matchesExposure(getResult(probe).response, exposure),
      `The response to step "${probe}" (status ${getResult(probe).response.status}) is not ${description}`,
    );
    assertProof(
      !matchesExposure(getResult(absent).response, exposure),
      `The nonexistent URL of step "${absent}" also returns ${description}`,
    );
    return {
      evidence: `An anonymous user was served ${description}. A nonexistent sibling URL returned no such content. The content is not stored.`,
      highlights: { [probe]: null, [absent]: null },
    };
  },
});
