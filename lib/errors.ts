import type { z } from 'zod';

/** The message of anything thrown. Errors from another realm fail `instanceof Error`, so this looks at the shape. */
export const getErrorMessage = (error: unknown): string =>
  (error as Error | null)?.message || (error as { code?: string } | null)?.code || String(error);

const TYPE_NAMES: Record<string, string> = {
  array: 'a list',
  int: 'an integer',
  object: 'an object',
  record: 'an object',
};
const FORMAT_NAMES: Record<string, string> = {
  uuid: 'a UUID',
  guid: 'a UUID',
  url: 'a URL',
  email: 'an email address',
  date: 'a date such as 2027-01-31',
  datetime: 'a timestamp such as 2027-01-31T09:00:00Z',
};

function describeBound(origin: string, comparison: string, bound: number) {
  const unit = { string: 'character', array: 'item' }[origin];
  return unit ? `must have ${comparison} ${bound} ${unit}${bound === 1 ? '' : 's'}` : `must be ${comparison} ${bound}`;
}

/** An error map that replaces zod's default messages with predicates that follow the field's name. */
export const describeZodIssue: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined
        ? 'is required'
        : `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`;
    case 'too_small':
      if (issue.origin === 'string' && issue.minimum === 1) return 'must not be empty';
      return describeBound(issue.origin, issue.inclusive === false ? 'more than' : 'at least', Number(issue.minimum));
    case 'too_big':
      return describeBound(issue.origin, issue.inclusive === false ? 'less than' : 'at most', Number(issue.maximum));
    case 'invalid_value':
      return `must be one of ${issue.values.map(String).join(', ')}`;
    case 'invalid_format':
      return FORMAT_NAMES[issue.format] ? `must be ${FORMAT_NAMES[issue.format]}` : 'has an invalid format';
    case 'invalid_key':
      return issue.issues[0]?.message;
    default:
      return undefined;
  }
};

/** A validation failure in one line that names each field. */
export const formatZodError = (error: z.ZodError): string =>
  error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message).slice(0, 300))
    .join('; ');
