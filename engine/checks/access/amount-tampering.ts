import type { Input } from '../../../contracts/surface.ts';
import { normalizeWords } from '../../../policy/unsafe-actions.ts';
import { extractAmounts } from '../../analysis/money.ts';
import {
  PAYMENT_PATH_PATTERN,
  PRICE_NAME_PATTERN,
  PURCHASE_PATH_PATTERN,
  QUANTITY_NAME_PATTERN,
} from '../../proof/assertions/amount-accepted.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { getProbedInputs } from '../../scanner/endpoint-inputs.ts';

const getLeafName = ({ name }: Input) => /\w+(?=\]?$)/.exec(name)?.[0] ?? '';
const isAmount = (input: Input) =>
  (QUANTITY_NAME_PATTERN.test(getLeafName(input)) || PRICE_NAME_PATTERN.test(getLeafName(input))) &&
  Number(input.value) > 0;

export const amountTamperingCheck: EndpointCheck = {
  id: 'amount-tampering',
  title: 'Negative or tampered amount',
  cwe: 'CWE-1284',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:N/I:H/A:N' },
  description:
    'The server calculates an amount from a number that the client controls, so users can pay less or gain money.',
  method:
    'On staging, a quantity of −1 or a halved price changes a total or balance in the response. Routes that move money are tested only if `allowedActions` lists them.',
  remediation:
    'Take prices from the server’s own records, and accept only quantities and amounts within a positive range.',
  budget: 12,
  scope: 'endpoint',
  isApplicable: (endpoint) =>
    endpoint.method !== 'GET' &&
    [PURCHASE_PATH_PATTERN, PAYMENT_PATH_PATTERN].some((pattern) => pattern.test(normalizeWords(endpoint.path))) &&
    getProbedInputs(endpoint).some(isAmount),

  async *run(target) {
    if (extractAmounts(target.baseline.response).size === 0) return;
    for (const input of target.inputs.filter(isAmount).slice(0, 4)) {
      const field = getLeafName(input);
      const baselineAmount = Number(input.value);
      const tamperedAmount = PRICE_NAME_PATTERN.test(field)
        ? baselineAmount >= 2
          ? Math.floor(baselineAmount / 2)
          : baselineAmount / 2
        : -Math.min(baselineAmount, 1);
      const value = typeof input.value === 'number' ? tamperedAmount : String(tamperedAmount);
      const steps = [target.buildStep('baseline value'), target.buildStep('tampered value', [{ input, value }])];
      yield {
        input,
        proof: target.buildProof(steps, {
          kind: 'amount-accepted',
          field,
          control: 'baseline value',
          probe: 'tampered value',
        }),
      };
    }
  },
};
