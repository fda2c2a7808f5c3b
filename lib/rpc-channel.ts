import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { createBirpc } from 'birpc';

/** Bidirectional RPC over a pair of streams, one JSON message per line. Both ends of the sandbox's stdio use it. */
export function openRpcChannel<Remote extends object, Local extends object>(
  local: Local,
  input: Readable,
  output: Writable,
) {
  const lines = createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY });
  const remote = createBirpc<Remote, Local>(local, {
    post(line) {
      // The messages of one event loop iteration are sent in one write, so the other process is woken only once.
      if (!output.writableCorked) {
        output.cork();
        setImmediate(() => output.uncork());
      }
      output.write(line);
    },
    // A line that is not a valid message closes the channel, and must not crash the process.
    on: (receive) =>
      void lines.on('line', (line) =>
        Promise.resolve(receive(line)).catch(() => remote.$close(new Error('The sandbox channel broke'))),
      ),
    serialize: (message) =>
      `${JSON.stringify(message.e ? { ...message, e: { message: message.e.message } } : message)}\n`,
    deserialize: (line) => {
      const message = JSON.parse(line);
      return message.e ? { ...message, e: new Error(message.e.message) } : message;
    },
    timeout: -1,
  });
  lines.once('close', () => remote.$close(new Error('The sandbox channel closed')));
  return remote;
}
