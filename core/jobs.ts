// What runs on a worker thread. An input and a result are copied across, so both are plain data.

import type { RenderRequest } from '../contracts/report.ts';
import type { Jobs } from './platform/threads.ts';

export async function readSchema({
  file,
  origin,
}: {
  file: Uint8Array;
  origin: string;
}): ReturnType<Jobs['readSchema']> {
  const { decodeSchema, importSchema, SchemaError } = await import('../importers/index.ts');
  try {
    return importSchema(decodeSchema(file), { origin });
  } catch (error) {
    if (error instanceof SchemaError) return { problem: error.message };
    throw error;
  }
}

export async function renderReport(request: RenderRequest): ReturnType<Jobs['renderReport']> {
  return (await import('./reports/index.ts')).renderReport(request);
}
