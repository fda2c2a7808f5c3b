/** The text as a whole cannot be imported. The message names the cause and is fit to show to the user. */
export class SchemaError extends Error {
  override name = 'SchemaError';
}

/** One item of a schema cannot be imported; the others are not affected. */
export class UnusableItemError extends Error {}
