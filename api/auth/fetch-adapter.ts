import { pipeline } from 'node:stream/promises';
import type { Request as NodeRequest, Response as NodeResponse } from 'express';

/** Copies the headers in `names` from an express request into a fetch API `Headers` object. */
export function pickHeaders(request: NodeRequest, ...names: string[]): Headers {
  const headers = new Headers();
  for (const name of names) {
    const value = request.get(name);
    if (value) headers.set(name, value);
  }
  return headers;
}

export async function sendFetchResponse(response: NodeResponse, fetchResponse: Response): Promise<void> {
  response.status(fetchResponse.status).setHeaders(fetchResponse.headers);
  if (!fetchResponse.body) return void response.end();
  // The pipeline fails only if the client has disconnected.
  await pipeline(fetchResponse.body, response).catch(() => undefined);
}
