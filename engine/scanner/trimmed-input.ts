import type { Json } from '../analysis/request-builder.ts';
import { createInsertionPoint, type InsertionPoint } from './insertion-point.ts';

const MAX_TRIMMED_LENGTH = 3;

/** Returns the number of characters that the application appears to remove from the end of the input. */
async function measureTrimmedLength({ target, value, sendProbe, profileParameter }: InsertionPoint): Promise<number> {
  const { marker, markerProbe, isReflected, affectsResponse, isNumericOnly } = await profileParameter();
  if (isReflected || isNumericOnly) return 0;
  const responseText = markerProbe.response.text.toLowerCase();
  for (let length = 1; length <= MAX_TRIMMED_LENGTH; length++)
    if (responseText.includes(marker.slice(0, -length))) return length;
  // A changed value could address another record, so a write is not probed.
  if (!affectsResponse || target.isWrite || value.length < 2) return 0;
  const areLastCharactersIgnored = async (count: number) =>
    target.isSamePage(
      target.baseline,
      await sendProbe(value.slice(0, -count) + (/q.?$/.test(value) ? 'x' : 'q').repeat(count)),
    );
  return (await areLastCharactersIgnored(1)) && !(await areLastCharactersIgnored(2)) ? 1 : 0;
}

/** If the application trims the end of the input, returns an insertion point that pads each payload to make up for it. */
export async function createPaddedInsertionPoint(insertionPoint: InsertionPoint): Promise<InsertionPoint | undefined> {
  const trimmedLength = await measureTrimmedLength(insertionPoint);
  if (trimmedLength === 0) return undefined;
  const { target, input, value, hasKnownSink } = insertionPoint;
  const addPadding = (payload: Json): Json =>
    typeof payload === 'string' ? payload + 'z'.repeat(trimmedLength) : payload;
  return createInsertionPoint(target, input, hasKnownSink, {
    value: value.slice(0, -trimmedLength),
    encodePayload: addPadding,
  });
}
