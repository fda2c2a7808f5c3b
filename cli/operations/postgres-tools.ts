import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { findProgram } from '../../lib/portable/processes.js';

/** Starts one of PostgreSQL's client programs. `completion` rejects with its stderr. */
export function startPostgresTool(name: 'pg_dump' | 'pg_restore' | 'psql', args: string[], databaseUrl?: string) {
  const program = findProgram(name);
  if (!program) throw new Error(`${name} is not on PATH. Install PostgreSQL's client programs, version 17 or later.`);
  const { flags, env } = databaseUrl ? buildConnectionArguments(databaseUrl) : { flags: [], env: {} };
  const child = spawn(program, [...flags, ...args], { env: { ...process.env, ...env } });
  // A program that stops reading reports the cause on stderr.
  child.stdin.on('error', () => {});
  const completion = Promise.all([text(child.stderr), once(child, 'close')]).then(([stderr, [code, signal]]) => {
    if (code !== 0) throw new Error(stderr.trim().slice(0, 2000) || `${name} ended with ${signal ?? code}`);
  });
  completion.catch(() => {});
  return { child, completion };
}

/** Every user of the machine can read a program's arguments, so the password goes in its environment. */
function buildConnectionArguments(databaseUrl: string) {
  const url = URL.parse(databaseUrl);
  if (!url) throw new Error('DATABASE_URL must be a URL such as postgres://user:password@host/database');
  const password = url.searchParams.get('password') ?? decodeURIComponent(url.password);
  url.password = '';
  if (url.searchParams.has('password')) url.searchParams.delete('password');
  return { flags: ['--no-password', `--dbname=${url.href}`], env: password ? { PGPASSWORD: password } : {} };
}
