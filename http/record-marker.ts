/** The marker in a record that a run created: `assay`, a digit, and six letters or digits. */
const RECORD_MARKER = /assay\d[a-z\d]{6}/gi;

export const RECORD_MARKER_LENGTH = 12;

export function generateRecordMarker(): string {
  const [digit = 0, ...rest] = crypto.getRandomValues(new Uint32Array(7));
  return `assay${digit % 10}${rest.map((value) => (value % 36).toString(36)).join('')}`;
}

/** Returns the record markers in `text`, in lower case. */
export const findRecordMarkers = (text: string): string[] =>
  text.match(RECORD_MARKER)?.map((marker) => marker.toLowerCase()) ?? [];

export const hasRecordMarker = (text: string): boolean => text.search(RECORD_MARKER) >= 0;

/** Whether a GET of `url` that returned `body` addresses a record which a run created, and will remove. */
export const isCreatedRecordPage = (url: string, body: string): boolean =>
  hasRecordMarker(url) || (hasRecordMarker(body) && /[/=](?:\d+|[\da-f-]{16,})(?:$|[/?&.])/i.test(url));
