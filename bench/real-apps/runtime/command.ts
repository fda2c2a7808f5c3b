import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

export type Command = [program: string, ...args: string[]];

const MAX_OUTPUT_BYTES = 512 * 1024 * 1024;

/** Runs `command` without a shell and returns its standard output. Rejects with its output if it fails. */
export function runCommand([program, ...args]: Command, env = process.env): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { env, cwd: '/', maxBuffer: MAX_OUTPUT_BYTES }, (error, stdout) => {
      if (error) reject(new Error(`${error.message}\n${stdout.slice(-2000)}`, { cause: error }));
      else resolve(stdout);
    });
  });
}

export async function waitUntil(description: string, condition: () => Promise<boolean>, timeoutSeconds = 120) {
  const deadline = Date.now() + timeoutSeconds * 1000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Timeout of ${timeoutSeconds} s exceeded waiting until ${description}`);
    await sleep(50);
  }
}
