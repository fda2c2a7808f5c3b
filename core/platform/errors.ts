/**
 * An error with a 4xx `status`. Its message is safe to show to the caller, and retrying the same request will not help.
 */
export class ClientError extends Error {
  /** Stored as the failure type in Temporal histories, so it must not change. */
  override readonly name = 'Refusal';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const createBadRequestError = (message: string) => new ClientError(400, message);
export const createForbiddenError = (message: string) => new ClientError(403, message);
export const createConflictError = (message: string) => new ClientError(409, message);
export const createUnprocessableError = (message: string) => new ClientError(422, message);

/** Returns `row`, or throws a 404 error that does not reveal whether it exists in another workspace. */
export function requireFound<Row>(row: Row | undefined, kind: string): Row {
  if (!row) throw new ClientError(404, `${kind} not found or not in this workspace`);
  return row;
}
