import { findReflectionContexts } from '../../analysis/reflection-contexts.ts';
import { HOOK_CALL } from '../../proof/assertions/script-ran.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { buildBrowserStep, type DomFlow, getDomFlows, isPossibleHtmlPage } from '../../scanner/dom-flows.ts';
import { buildScriptPayloads, buildXssPayloads, ELEMENT_PAYLOADS } from '../../scanner/xss-payloads.ts';

const MAX_PAYLOADS = 4;

function buildSinkPayloads({ sink, value, marker }: DomFlow): string[] {
  const before = value.slice(0, value.indexOf(marker));
  if (sink === 'script') return buildScriptPayloads(before).map(({ text }) => text);
  if (sink === 'navigation') return /^[^?#]*\/$/.test(before) ? [`javascript:${HOOK_CALL}`] : [];
  if (sink === 'url') return before === '' ? [`javascript:${HOOK_CALL}`] : [];
  // Older parsers drop every element inside a select.
  const selectPayloads = /<option|<select/i.test(before) ? [`'"></select>${ELEMENT_PAYLOADS[0]}`] : [];
  return [
    ...selectPayloads,
    ...findReflectionContexts(value, marker).flatMap((context) =>
      buildXssPayloads(context, '').map(({ text }) => text),
    ),
  ];
}

export const domXssCheck: EndpointCheck = {
  id: 'dom-xss',
  title: 'DOM cross-site scripting',
  cwe: 'CWE-79',
  cvss: { score: 6.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description:
    'The page’s script writes a part of the URL as markup or executes it. An attacker who gets a user to follow a link can act as that user in the application.',
  method: 'Markers in the URL are traced to DOM sinks in Chromium, and a payload for that sink then executes.',
  remediation:
    'Write the value with `textContent` or `setAttribute`, never with `innerHTML`, `document.write` or `eval`. Allow only http and https where it becomes a URL.',
  budget: 150,
  scope: 'endpoint',
  isApplicable: isPossibleHtmlPage,

  async *run(target) {
    const flows = await getDomFlows(target);
    for (const [input, inputFlows] of Map.groupBy(flows, (flow) => flow.input)) {
      // A script that reads the rest of the URL receives the fragment as part of the last parameter.
      const isPartOfLastParameter = inputFlows.every(({ value }) =>
        flows.some((other) => other.input !== input && value.includes(other.marker)),
      );
      if (input.position === 'fragment' && isPartOfLastParameter) continue;
      for (const payload of [...new Set(inputFlows.flatMap(buildSinkPayloads))].slice(0, MAX_PAYLOADS)) {
        const steps = [buildBrowserStep(target, 'marker', [[input, payload]]), target.buildStep('baseline URL')];
        const assertion = { kind: 'script-ran', via: 'dom', probe: 'marker', control: 'baseline URL' };
        yield { input, proof: target.buildProof(steps, assertion) };
      }
    }
  },
};
