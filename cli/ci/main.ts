// The entry point of bin/ci-client.mjs. It imports no npm package, and also runs on the Node 24 of GitHub's runner.
import { ignoreClosedPipes, reportFatalError } from '../terminal.ts';
import { isActionInvocation, readActionInputs } from './action.ts';
import { runCiPentest } from './run.ts';

ignoreClosedPipes();
try {
  const invocation = { args: process.argv.slice(2), env: process.env };
  const { args, env } = isActionInvocation(invocation.args, invocation.env)
    ? readActionInputs(process.env)
    : invocation;
  await runCiPentest(args, env);
} catch (error) {
  reportFatalError(error);
}
