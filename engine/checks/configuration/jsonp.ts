import { tryParseJson } from '../../../lib/json.ts';
import { generateMarker } from '../../analysis/marker.ts';
import type { InputOverride } from '../../analysis/request-builder.ts';
import { parseJsonp } from '../../proof/assertions/jsonp-read.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import type { Target } from '../../scanner/target.ts';

const CALLBACK_INPUTS = ['callback', 'jsonp', 'cb', 'jsoncallback', '_jsonp', '_callback'].map(
  (name) => ({ position: 'query', name }) as const,
);

/** Returns the overrides with which the endpoint responds with JSONP. One request tries every parameter name. */
async function findCallbackOverrides({ baseline, sendProbe }: Target): Promise<InputOverride[] | undefined> {
  if (parseJsonp(baseline.response)) return [];
  if (tryParseJson(baseline.response.text) === undefined) return undefined;
  const overrides = CALLBACK_INPUTS.map((input) => ({ input, value: generateMarker() }));
  const jsonp = parseJsonp((await sendProbe(overrides)).response);
  return jsonp && overrides.filter(({ value }) => value === jsonp.callback);
}

export const jsonpCheck: EndpointCheck = {
  id: 'jsonp',
  title: 'Any site may read signed-in data (JSONP)',
  cwe: 'CWE-346',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:U/C:H/I:N/A:N' },
  description:
    'The endpoint serves a signed-in user’s data as a script. A site that the user visits can load it and read the data.',
  method:
    'A GET with the session cookie returns a function call with JSON as its argument, and an anonymous user does not get that data.',
  remediation: 'Remove the callback parameter and serve plain JSON. Give trusted origins access with CORS.',
  budget: 10,
  scope: 'endpoint',
  isApplicable: ({ method }, roles) => method === 'GET' && roles.length > 0,

  async *run(target) {
    const role = target.role ?? target.roles[0]?.name ?? '';
    if ((await target.getSessionHeaders(role, target.baseline.step.url)).some(([name]) => name !== 'cookie')) return;
    const overrides = await findCallbackOverrides(target);
    if (!overrides) return;
    const omittedCallbacks = CALLBACK_INPUTS.map((input) => ({ input, value: undefined }));
    const steps = [
      target.buildStep('signed in', overrides, role),
      target.buildStep('anonymous', overrides, null),
      target.buildStep('without callback', omittedCallbacks, role),
    ];
    const assertion = { kind: 'jsonp-read', probe: 'signed in', signedOut: 'anonymous', control: 'without callback' };
    yield { proof: target.buildProof(steps, assertion) };
  },
};
