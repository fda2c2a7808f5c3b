import { readFile } from 'node:fs/promises';

export interface AccessLogEntry {
  /** Unix time in seconds, at the end of the response. */
  time: number;
  method: string;
  /** The path and the query, as sent. */
  uri: string;
  status: number;
  /** The `Location` response header, or an empty string. */
  location: string;
  seconds: number;
  responseBytes: number;
  body: string;
}

/** An nginx `log_format`. `$status` is quoted because nginx pads it with zeros, which JSON numbers do not allow. */
export const ACCESS_LOG_FORMAT =
  '{"time":$msec,"method":"$request_method","uri":"$request_uri","status":"$status",' +
  '"location":"$sent_http_location","seconds":$request_time,"responseBytes":$body_bytes_sent,"body":"$request_body"}';

export async function readAccessLog(path: string): Promise<AccessLogEntry[]> {
  // The last element is empty, or a line that nginx is still writing.
  const lines = (await readFile(path, 'utf8')).split('\n').slice(0, -1);
  return lines.map((line) => {
    const entry: AccessLogEntry = JSON.parse(line);
    return { ...entry, status: Number(entry.status) };
  });
}

export function isSuccessful({ status }: AccessLogEntry): boolean {
  return status >= 200 && status < 300;
}

/** Whether the response redirects to a page other than the login page, as a form does after a valid submission. */
export function isRedirectAfterSubmit({ status, location }: AccessLogEntry, loginPath: string): boolean {
  return (status === 302 || status === 303) && !location.includes(loginPath);
}
