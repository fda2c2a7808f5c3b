import { OPTIONS } from './options.ts';

/** GitHub's runner passes no arguments, and sets a variable for each input of action.yml, even an empty one. */
export const isActionInvocation = (args: string[], env: NodeJS.ProcessEnv) => !args.length && 'INPUT_API-URL' in env;

/** Converts the Action's inputs to the arguments and environment of `assay run-pentest`. */
export function readActionInputs(env: NodeJS.ProcessEnv) {
  const getInput = (name: string) => env[`INPUT_${name.toUpperCase()}`]?.trim() ?? '';

  function getBooleanInput(name: string): boolean | undefined {
    const value = getInput(name).toLowerCase();
    if (!value) return undefined;
    if (value === 'true' || value === 'false') return value === 'true';
    throw new Error(`The input ${name} must be true or false, not "${value}"`);
  }

  const args = Object.entries(OPTIONS).flatMap(([name, { type }]) => {
    if (type === 'string') return getInput(name) ? `--${name}=${getInput(name)}` : [];
    const isSet = name === 'no-wait' ? getBooleanInput('wait') === false : getBooleanInput(name);
    return isSet ? `--${name}` : [];
  });
  return { args, env: { ...env, SERVICE_API_URL: getInput('api-url'), SERVICE_API_KEY: getInput('api-key') } };
}
