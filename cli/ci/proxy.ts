/** Like curl, it prefers the lowercase variable, and reads a value without a scheme as an HTTP proxy. */
function readProxyUrl(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const text = (env[name.toLowerCase()] || env[name])?.trim();
  if (!text) return undefined;
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  // The message omits the value, which may contain a password.
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`${name} must be a URL such as http://proxy:3128`);
  return url.href;
}

/** Returns the `proxyEnv` option of an agent for `apiUrl`. Node applies `NO_PROXY`. */
export function buildProxyEnv(env: NodeJS.ProcessEnv, apiUrl: string): NodeJS.ProcessEnv {
  const name = apiUrl.startsWith('https:') ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  return { [name]: readProxyUrl(env, name), NO_PROXY: env.no_proxy || env.NO_PROXY };
}

/** Node's proxy errors may quote the proxy's URL. */
export const removeUrlCredentials = (message: string) => message.replace(/(?<=:\/\/)[^\s/]*@/g, '');
