/** The six close fields of an issue that is open or in review. */
export const EXPECTED_NULL_CLOSE_FIELDS = {
  closedAt: null,
  closedDisposition: null,
  duplicateOf: null,
  closedMethod: null,
  closedReason: null,
  closedComments: null,
};
