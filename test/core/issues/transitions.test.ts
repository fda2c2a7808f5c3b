import * as fc from 'fast-check';
import { ClosedDisposition, IssueStatus } from '../../../contracts/rest/issues.ts';
import { applyStatusTransition } from '../../../core/issues/transitions.ts';
import { EXPECTED_NULL_CLOSE_FIELDS } from '../../api/support/closed.ts';

const EMPTY_CLOSE_RECORD = { ...EXPECTED_NULL_CLOSE_FIELDS, closedVia: null, riskAcceptedUntil: null };

const createOptionalArbitrary = (...values) => fc.option(fc.constantFrom(...values), { nil: undefined, freq: 2 });
const createRareArbitrary = (...values) => fc.constantFrom(...values, ...Array(6).fill(undefined));
const requestArbitrary = fc.oneof(
  fc.record({
    status: createOptionalArbitrary(...IssueStatus.options),
    userFlaggedFalsePositive: createRareArbitrary(true, false),
    userFlaggedFalsePositiveReason: createRareArbitrary('flagged'),
    closedDisposition: createOptionalArbitrary(...ClosedDisposition.options),
    duplicateOf: createRareArbitrary('a', 'b'),
    closedReason: createRareArbitrary('', 'reason'),
    closedComments: createRareArbitrary('comment'),
    riskAcceptedUntil: createRareArbitrary('tomorrow'),
  }),
  fc.constant({ status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'c' }),
  fc.constant({ status: 'closed', closedDisposition: 'risk-accepted', riskAcceptedUntil: 'tomorrow' }),
);

/** Calls `check` for every accepted transition of random request sequences. */
const checkEveryTransition = (check) =>
  fc.assert(
    fc.property(fc.array(requestArbitrary, { minLength: 10, maxLength: 20 }), (requests) => {
      let before = { status: 'open', ...EMPTY_CLOSE_RECORD };
      for (const [index, request] of requests.entries()) {
        let after;
        try {
          after = applyStatusTransition(Object.freeze(before), request, { method: 'api', at: `moment ${index}` });
        } catch (error) {
          expect(error).toMatchObject({ name: 'Refusal', status: 400 });
          continue;
        }
        check(before, request, after);
        before = after;
      }
    }),
    { seed: 3, numRuns: 50 },
  );

test('the close fields are always consistent with the status', () =>
  checkEveryTransition((_before, _request, { status, ...close }) => {
    if (status === 'open' || status === 'in-review') return expect(close).toEqual(EMPTY_CLOSE_RECORD);
    expect([close.closedAt, close.closedMethod]).not.toContain(null);
    expect(close.closedDisposition !== null).toBe(status === 'closed');
    expect(close.duplicateOf !== null).toBe(close.closedDisposition === 'duplicate');
    if (close.riskAcceptedUntil) expect(close.closedDisposition).toBe('risk-accepted');
  }));

test('every field of an accepted request is applied', () =>
  checkEveryTransition((_before, request, after) => {
    const flag = request.userFlaggedFalsePositive;
    const textFields = after.closedAt ? ['closedReason', 'closedComments'] : [];
    for (const field of ['closedDisposition', 'duplicateOf', 'riskAcceptedUntil', ...textFields]) {
      if (request[field]) expect(after[field]).toBe(request[field]);
    }
    if (request.status && !flag) expect(after.status).toBe(request.status);
    if (flag !== undefined) expect(after.status === 'false-positive').toBe(flag);
  }));

test('repeating a request changes nothing, and closedAt moves only with the status or disposition', () =>
  checkEveryTransition((before, request, after) => {
    expect(applyStatusTransition(after, request, { method: 'manual', at: 'later' })).toEqual(after);
    if (before.status === after.status && before.closedDisposition === after.closedDisposition)
      expect(after.closedAt).toBe(before.closedAt);
  }));

test('any status can be set from any other', () =>
  checkEveryTransition((before) => {
    for (const status of IssueStatus.options) {
      expect(applyStatusTransition(before, { status }, { method: 'api', at: 'now' }).status).toBe(status);
    }
  }));
