/** Simulates a browser on Assay's origin: stores cookies and sends the `Origin` header. */
export function createBrowserClient({ origin }) {
  const cookies = new Map<string, string>();

  async function visit(url: string, init: RequestInit = {}) {
    const cookie = [...cookies].map((pair) => pair.join('=')).join('; ');
    const response = await fetch(url, { redirect: 'manual', ...init, headers: { cookie, ...init.headers } });
    for (const setCookieHeader of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(setCookieHeader);
      if (value) cookies.set(name, value);
      else cookies.delete(name);
    }
    return response;
  }

  async function call(method: string, path: string, body?, headers: object = { origin }) {
    const response = await visit(`${origin}/api/v1${path}`, {
      method,
      headers: { ...headers },
      body: JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  }

  return {
    visit,
    call,
    get: (path: string) => call('GET', path),
    post: (path: string, body?) => call('POST', path, body),
  };
}
