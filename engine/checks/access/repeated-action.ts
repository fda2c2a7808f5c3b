import { normalizeWords } from '../../../policy/unsafe-actions.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { generateMarker } from '../../analysis/marker.ts';
import { extractAmounts } from '../../analysis/money.ts';
import { ONE_TIME_ACTION_PATTERN } from '../../proof/assertions/accepted-twice.ts';
import type { EndpointCheck } from '../../scanner/check.ts';

export const repeatedActionCheck: EndpointCheck = {
  id: 'repeated-action',
  title: 'One-time action accepted twice',
  cwe: 'CWE-837',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:N/I:H/A:N' },
  description:
    'A one-time code or reward is redeemed each time that it is sent, so a user can collect it without limit.',
  method:
    'On staging, the same request is accepted twice in a row and a balance, discount or total changes both times. An invalid code changes nothing.',
  remediation: 'Record each use under a unique constraint, in the transaction that grants the reward.',
  budget: 3,
  scope: 'endpoint',
  isApplicable: ({ method, path, recipe }) =>
    method === 'POST' &&
    [path, ...recipe.inputs.map(({ name }) => name)].some((text) => ONE_TIME_ACTION_PATTERN.test(normalizeWords(text))),
  // The code has already been redeemed by the time of a retest.
  statusesAfterFix: [400, 409, 410, 422],

  async *run(target) {
    if (!isAccessGranted(target.baseline.response, target) || extractAmounts(target.baseline.response).size === 0)
      return;
    const input = target.inputs.find(
      ({ name, position }) =>
        position !== 'path' && (/code/i.test(name) || ONE_TIME_ACTION_PATTERN.test(normalizeWords(name))),
    );
    if (!input && target.role === null) return;
    const control = input
      ? target.buildStep('invalid code', [{ input, value: generateMarker() }])
      : target.buildStep('anonymous', [], null);
    const steps = [target.buildStep('once'), target.buildStep('again'), control];
    yield {
      proof: target.buildProof(steps, { kind: 'accepted-twice', first: 'once', probe: 'again', control: control.name }),
    };
  },
};
